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

test("in private a typing sign is followed by a growing message, a tool's line, and the reply", async () => {
  const { telegram, chat, live, post, calls, drained, chatWith } = await startQuick();
  const shown = (wanted) => until(() => telegram.textsIn(OWNER).join("|") === wanted, wanted);
  await live(chat, "p", { kind: "typing" });
  await until(() => calls("sendChatAction").length);
  await live(chat, "p", text("Let me \ud83d"));
  await shown("Let me");
  await live(chat, "p", text("lost the start", 50));
  await live(chat, "p", text("\udd0d **look**", 8));
  await live(chat, "p", { kind: "tool", line: "read <a>.txt" });
  await shown("Let me 🔍 look\n\nread <a>.txt");
  await post(chat, { text: "Found it", replacesPreview: "p" });
  await drained(chat);

  await live(chat, "p", text("late"));
  await live(await chatWith(OWNER, inGroup), "other", { kind: "typing" });
  await until(() => calls("sendChatAction").some(({ params }) => params.chat_id === GROUP));
  await shown("Found it");
  expect(calls("sendMessage").map(({ params }) => params.disable_notification)).not.toContain(true);
});

test("a failed attempt's preview is removed, after a rate limit too", async () => {
  const { telegram, chat, live, shows } = await startQuick(inGroup);
  await live(chat, "p", text("Wrong"));
  await shows("Wrong");
  const faults = [{ error_code: 429, description: "Too Many Requests", parameters: { retry_after: 0.05 } }];
  telegram.fault = (method) => method === "deleteMessage" && faults.shift();
  await live(chat, "p", { kind: "discard" });
  await shows();
});

test("a reply that mentions someone is a new message, since an edit would not notify them", async () => {
  const { telegram, chat, live, post, redis } = await startQuick(inGroup);
  await live(chat, "p", text("Bins"));
  await until(() => listsPreview(redis));
  const mentions = [
    { id: "telegram:7", name: "<Ann>" },
    { id: "telegram:anonymous", name: "Anonymous admin" },
  ];
  await post(chat, { text: "Bins, [@bob](tg://user?id=8)", mentions, replacesPreview: "p" });
  await until(() => telegram.messages.length === 1 && telegram.messages[0].text.startsWith("<Ann>\nBins"));
  expect(telegram.messages[0].edits).toBe(0);
  expect(telegram.messages[0].params.text.match(/<a [^>]*>/g)).toEqual(['<a href="tg://user?id=7">']);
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

test("a preview becomes the reply's first piece", async () => {
  const { telegram, chat, live, post, drained, redis } = await startQuick();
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

function withFakeTimers(limits = {}) {
  vi.useFakeTimers();
  const adapter = {
    typing: async () => {},
    render: (plain) => [{ plain, formatted: plain }],
    send: vi.fn(async () => "ref"),
    limits: () => ({ typingMs: 5000, ...limits }),
  };
  const cleanup = { note: async () => true, remove: vi.fn() };
  const deps = { adapter, rateLimiter: { preview: () => 0 }, log: silentLog };
  return { adapter, cleanup, previews: new Previews(deps, { isHeld: () => true }, cleanup) };
}

test("the first text is shown at once, and a tool's line only if the tool is slow", async () => {
  const { adapter, previews } = withFakeTimers({ toolLineAfterMs: 400 });
  const sent = () => adapter.send.mock.calls.map(([, piece]) => piece.plain);
  const show = (id, signal) => previews.handle({ chatId: id, address: {}, preview: id, ...signal });
  show("text", text("Let me"));
  for (const id of ["quick", "slow"]) show(id, { kind: "tool", line: id });
  await vi.advanceTimersByTimeAsync(399);
  expect(sent()).toEqual(["Let me"]);
  expect(previews.replace("quick", "quick", false)).toBeUndefined();
  await vi.advanceTimersByTimeAsync(2);
  expect(sent()).toEqual(["Let me", expect.stringContaining("slow")]);
});

test("a preview whose worker has fallen silent is removed", async () => {
  const { cleanup, previews } = withFakeTimers();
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
