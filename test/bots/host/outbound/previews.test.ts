import { afterEach, expect, test, vi } from "vitest";
import { ABANDONED_MS, Previews } from "../../../../bots/host/outbound/previews.js";
import { fenceKey, key } from "../../../../queue/keys.js";
import { silentLog } from "../../../support/log.js";
import { gate } from "../../../support/script.js";
import { until } from "../../../support/until.js";
import { GROUP, inGroup, OWNER, useTelegram } from "../../telegram/setup.js";

const { start, fake, channel } = useTelegram();
afterEach(() => void vi.useRealTimers());

const text = (delta, offset = 0) => ({ kind: "text", offset, delta });

/** With previews that may follow each other at once. */
async function startQuick(extra = {}) {
  const telegram = await fake();
  const { adapter } = channel(telegram);
  adapter.limits = () => ({ typingMs: 5000, previewEveryMs: 1, callsPerSecond: 1000 });
  const running = await start(telegram, { adapter });
  const chat = await running.chatWith(OWNER, extra);
  const shows = (...texts) => until(() => telegram.textsIn(GROUP).join("|") === texts.join("|"), texts.join("|"));
  return { ...running, chat, shows };
}

const listsPreview = async (redis) =>
  (await redis.hvals(key("previews", "telegram"))).some((json) => JSON.parse(json).ref);

test("in private a typing sign is followed by a growing draft, a tool's line, and the reply", async () => {
  const { telegram, chat, live, post, calls, drained, chatWith } = await startQuick();
  const drafted = (wanted) => until(() => telegram.drafts.get(OWNER) === wanted, wanted);
  await live(chat, "p", { kind: "typing" });
  await until(() => calls("sendChatAction").length);
  await live(chat, "p", text("Let me \ud83d"));
  await drafted("Let me");
  await live(chat, "p", text("lost the start", 50));
  await live(chat, "p", text("\udd0d **look**", 8));
  await live(chat, "p", { kind: "tool", line: "read <a>.txt" });
  await drafted("Let me 🔍 look\n\nread <a>.txt");
  await post(chat, { text: "Found it", replacesPreview: "p" });
  await drained(chat);

  await live(chat, "p", text("late"));
  await live(await chatWith(OWNER, inGroup), "other", { kind: "typing" });
  await until(() => calls("sendChatAction").some(({ params }) => params.chat_id === GROUP));
  expect(telegram.textsIn(OWNER)).toEqual(["Found it"]);
  expect(telegram.drafts.size).toBe(0);
});

test("a failed attempt's draft is written over", async () => {
  const { telegram, chat, live } = await startQuick();
  await live(chat, "p", text("Wrong"));
  await until(() => telegram.drafts.get(OWNER) === "Wrong");
  await live(chat, "p", { kind: "discard" });
  await until(() => telegram.drafts.get(OWNER) === "…");
});

test("a draft is written over after a rate limit too", async () => {
  const { telegram, chat, live } = await startQuick();
  await live(chat, "p", text("Wrong"));
  await until(() => telegram.drafts.get(OWNER) === "Wrong");
  const faults = [{ error_code: 429, description: "Too Many Requests", parameters: { retry_after: 0.05 } }];
  telegram.fault = (method) => method === "sendMessageDraft" && faults.shift();
  await live(chat, "p", { kind: "discard" });
  await until(() => telegram.drafts.get(OWNER) === "…");
});

test.each([{ text: "Whole" }, { kind: "nothing" }])("a draft that lands after %j is written over", async (last) => {
  const { telegram, chat, live, post, drained, calls } = await startQuick();
  const slow = gate();
  telegram.fault = (_method, params) => params.text === "Part" && slow.opened;
  await live(chat, "p", text("Part"));
  await until(() => calls("sendMessageDraft").length);
  await post(chat, { ...last, replacesPreview: "p" });
  await drained(chat);
  slow.open();
  await until(() => telegram.drafts.get(OWNER) === "…");
});

test("a tool's line makes no sound, and the reply does", async () => {
  const { telegram, chat, live, post, shows } = await startQuick(inGroup);
  await live(chat, "p", { kind: "tool", line: "recall" });
  await shows("recall");
  expect(telegram.messages[0].params.disable_notification).toBe(true);
  await live(chat, "p", text("Fou"));
  await shows("Fou");
  await post(chat, { text: "Found it", replacesPreview: "p" });
  await shows("Found it");
  expect(telegram.messages[0].edits).toBe(0);
  expect(telegram.messages[0].params.disable_notification).toBeUndefined();
});

test("where drafts are refused, a message is edited and becomes the reply's first piece", async () => {
  const { telegram, chat, live, post, drained, redis } = await startQuick();
  telegram.fault = (method) => method === "sendMessageDraft" && { error_code: 404, description: "Not Found" };
  await live(chat, "p", text("aa"));
  await until(() => listsPreview(redis));
  const [{ id }] = telegram.messages;
  await post(chat, { text: `${"a".repeat(4000)}\n\n${"b".repeat(4000)}`, replacesPreview: "p" });
  await drained(chat);
  expect(telegram.messages).toMatchObject([{ id, text: "a".repeat(4000) }, { text: "b".repeat(4000) }]);
  expect(await redis.hlen(key("previews", "telegram"))).toBe(0);
});

test.each([
  ["sendMessage", "Part"],
  ["editMessageText", "Part two"],
])("a preview's %s that hangs does not delay the reply, and leaves nothing behind", async (slowMethod, slowText) => {
  const { telegram, chat, live, post, drained, shows, calls } = await startQuick(inGroup);
  const slow = gate();
  telegram.fault = (method, params) => method === slowMethod && params.text === slowText && slow.opened;
  await live(chat, "p", text("Part"));
  await until(() => calls("sendMessage").length);
  await live(chat, "p", text(" two", 4));
  await until(() => calls(slowMethod).length);
  await post(chat, { text: "Whole", replacesPreview: "p" });
  await drained(chat);
  expect(telegram.textsIn(GROUP)).toContain("Whole");
  slow.open();
  await until(() => calls("deleteMessage").length);
  await shows("Whole");
});

test("a reply does not move up into a preview that another message has followed", async () => {
  const { chat, live, post, shows } = await startQuick(inGroup);
  await live(chat, "p", text("Sec"));
  await shows("Sec");
  await post(chat, "First");
  await post(chat, { text: "Second", replacesPreview: "p" });
  await shows("First", "Second");
});

test("a silent reply takes its preview away", async () => {
  const { chat, live, post, shows } = await startQuick(inGroup);
  await live(chat, "p", { kind: "tool", line: "recall" });
  await shows("recall");
  await post(chat, { kind: "nothing", replacesPreview: "p" });
  await shows();
});

test("a new leader removes the preview that the last one left", async () => {
  const { telegram, chat, live, shows, redis, bots } = await startQuick(inGroup);
  await live(chat, "p", text("Left"));
  await until(() => listsPreview(redis));
  await redis.set(key("leader", "telegram"), "another process", "PX", 1100);
  await shows();
  await bots.close(1000);
  expect(telegram.calls.filter(({ method }) => method === "deleteMessage")).toHaveLength(1);
});

test("a preview whose send was never answered is counted by the next leader", async () => {
  const { telegram, chat, live, redis } = await startQuick(inGroup);
  telegram.fault = (method) => method === "sendMessage" && gate().opened;
  await live(chat, "p", text("Left"));
  await until(() => redis.hlen(key("previews", "telegram")));
  await redis.set(key("leader", "telegram"), "another process", "PX", 1100);
  await until(async () => (await redis.hlen(key("previews", "telegram"))) === 0);
  expect(await redis.get(key("uncertain-sends", "telegram"))).toBe("1");
});

test("a preview whose worker has fallen silent is removed", async () => {
  vi.useFakeTimers();
  const adapter = {
    render: (plain) => [{ plain, formatted: plain }],
    send: async () => "ref",
    limits: () => ({ typingMs: 5000 }),
  };
  const cleanup = { note: async () => true, remove: vi.fn() };
  const previews = new Previews(
    { adapter, rateLimiter: { preview: () => 0 }, log: silentLog },
    { isHeld: () => true },
    cleanup,
  );
  const signal = { chatId: "c", address: {}, preview: "p" };
  previews.handle({ ...signal, ...text("Half") });
  await vi.advanceTimersByTimeAsync(ABANDONED_MS - 1);
  previews.handle({ ...signal, kind: "typing" });
  await vi.advanceTimersByTimeAsync(ABANDONED_MS - 1);
  expect(cleanup.remove).not.toHaveBeenCalled();
  await vi.advanceTimersByTimeAsync(2);
  expect(cleanup.remove).toHaveBeenCalledWith(expect.objectContaining({ ref: "ref" }));
});

test("a preview is not reused once a drain was cut off, since an earlier leader may have sent below it", async () => {
  const { telegram, chat, live, post, redis, shows } = await startQuick(inGroup);
  live(chat, "next", text("Second"));
  await shows("Second");
  await until(() => listsPreview(redis));
  const [preview] = telegram.messages;
  await redis.set(fenceKey(chat.id, "outbox-telegram"), "an earlier leader's");
  await post(chat, { text: "Second reply", replacesPreview: "next" });
  await shows("Second reply");
  expect(telegram.messages[0].id).toBeGreaterThan(preview.id);
});
