import { afterEach, describe, expect, test, vi } from "vitest";
import { createAlerts } from "../../../../bots/store/alerts.js";
import { BOT, dmOf, GENERAL, THREAD } from "../../../fakes/discord.js";
import { chatOf } from "../../../fakes/telegram.js";
import { until } from "../../../support/until.js";
import { skipAhead, useDiscord } from "../../discord/setup.js";
import { GROUP, GUEST, inGroup, OWNER, SECOND_OWNER, useTelegram } from "../../telegram/setup.js";

afterEach(() => void vi.useRealTimers());

const BLOCKED = { error_code: 403, description: "Forbidden: bot was blocked by the user" };
const NO_TOPIC = { error_code: 400, description: "Bad Request: message thread not found" };
const like = (pattern) => expect.stringMatching(pattern);

describe("on Telegram", () => {
  const { start } = useTelegram();
  const inTopic = (id) => ({
    chat: { ...chatOf(GROUP), is_forum: true },
    is_topic_message: true,
    message_thread_id: id,
  });

  test("what was meant for a deleted topic goes to its group, in order and without buttons", async () => {
    const { telegram, post, chatWith, drained } = await start();
    const chat = await chatWith(OWNER, inTopic(44));
    telegram.fault = (_method, { message_thread_id }) => message_thread_id === 44 && NO_TOPIC;
    await post(chat, "Bins **out**");
    await post(chat, { text: "Run it?", buttons: [{ label: "Approve", action: "yes" }] });
    await drained(chat);
    expect(telegram.messages.filter(({ chatId }) => chatId === GROUP)).toMatchObject([
      { text: like(/no longer write in the topic.*Bins out$/s) },
      { text: like(/Run it\?$/), buttons: [] },
    ]);
    await until(() => telegram.textsIn(SECOND_OWNER).length);
    expect(telegram.textsIn(OWNER)).toEqual([like(`topic 44 of group ${GROUP}.*thread not found`)]);
  });

  test("what the group refuses too is tried nowhere else", async () => {
    const { telegram, post, chatWith, drained, calls } = await start();
    const chat = await chatWith(OWNER, inTopic(44));
    telegram.fault = (_method, { chat_id }) => chat_id === GROUP && BLOCKED;
    await post(chat, "Bins out");
    await drained(chat);
    await until(() => telegram.textsIn(OWNER).length);
    expect(calls("sendMessage").filter(({ params }) => params.text.includes("Bins"))).toHaveLength(2);
  });

  test("owners learn once of a guest's block but not what was said, and the guest learns what they missed", async () => {
    const { telegram, post, chatWith, drained } = await start();
    const chat = await chatWith(GUEST);
    for (const missed of ["3 earlier messages", "1 earlier message"]) {
      telegram.fault = (_method, { chat_id }) => chat_id === GUEST && BLOCKED;
      for (let left = Number.parseInt(missed, 10); left > 0; left--) await post(chat, "a secret");
      await drained(chat);
      await until(() => telegram.textsIn(SECOND_OWNER).length);
      telegram.fault = undefined;
      await post(chat, "Welcome back");
      await until(() => telegram.textsIn(GUEST).at(-1)?.includes(missed));
    }
    expect(telegram.textsIn(GUEST)).toHaveLength(4);
    expect(telegram.textsIn(OWNER)).toEqual([like(`user ${GUEST}.*blocked`)]);
    expect(JSON.stringify(telegram.messages)).not.toContain("secret");
  });

  test("many failing chats raise five alerts", async () => {
    const { telegram, post, chatWith, drained, redis } = await start();
    telegram.fault = (_method, { chat_id }) => chat_id === GROUP && BLOCKED;
    for (let topic = 2; topic < 10; topic++) {
      const chat = await chatWith(OWNER, inTopic(topic));
      await post(chat, "Bins out");
      await drained(chat);
    }
    expect(await redis.hlen("besom:alerts")).toBe(5);
    await until(() => telegram.textsIn(OWNER).some((text) => text.includes("only in the log")));
  });

  const loseAnswers = (chatId) => (method, params) =>
    method === "sendMessage" && params.chat_id === chatId && { loseAnswer: true };

  test("while answers are lost a message arrives three times, through restarts, and the doubt is made known", async () => {
    const first = await start();
    const { telegram } = first;
    const chat = await first.chatWith(GUEST);
    telegram.fault = loseAnswers(GUEST);
    await first.post(chat, "Take your pills");
    await until(() => telegram.textsIn(GUEST).length === 2);
    await first.bots.close(5000);
    skipAhead(20_000);
    const second = await start(telegram);
    await until(() => telegram.textsIn(GUEST).length === 3);
    await second.bots.close(5000);
    const third = await start(telegram);
    await third.drained(chat);
    expect(await until(() => telegram.textsIn(OWNER)[0])).toMatch(`user ${GUEST} on Telegram may not have arrived`);
    telegram.fault = undefined;
    await third.post(chat, { id: "next", text: "Next" });
    await until(() => telegram.textsIn(GUEST).length >= 5);
    expect(telegram.textsIn(GUEST)).toEqual([
      ...Array(3).fill("Take your pills"),
      "Next",
      like(/may not have reached/),
    ]);
  });

  test("a send that a crash may have cut off counts as a copy", async () => {
    const { telegram, post, chatWith, drained, redis, log } = await start();
    const chat = await chatWith(GUEST);
    await redis.set(`besom:chat:${chat.id}:outbox-telegram:fence`, "of a dead process");
    telegram.fault = loseAnswers(GUEST);
    await post(chat, "Take your pills");
    await until(
      () =>
        log.lines.filter(({ msg }) => msg.includes("may or may not")).length === 2 &&
        redis.zscore("besom:due:outbox-telegram", chat.id).then((at) => Number(at) > Date.now() + 11_000),
    );
    skipAhead(20_000);
    await drained(chat);
    expect(telegram.textsIn(GUEST)).toHaveLength(2);
  });

  test("a preview that may stand counts as a copy", async () => {
    const { telegram, post, live, chatWith, drained, redis, log } = await start();
    const chat = await chatWith(OWNER, inGroup);
    telegram.fault = loseAnswers(GROUP);
    await live(chat, "p", { kind: "text", offset: 0, delta: "Noon" });
    await until(() => log.lines.some(({ msg }) => msg.includes("may or may not")));
    await post(chat, { text: "Noon", replacesPreview: "p" });
    await until(async () => Number(await redis.zscore("besom:due:outbox-telegram", chat.id)) > Date.now() + 11_000);
    skipAhead(20_000);
    await drained(chat);
    expect(telegram.textsIn(GROUP)).toEqual(["Noon", "Noon", "Noon"]);
  });

  test("an outage in which every call is cut off uses up no copies", async () => {
    const { telegram, post, chatWith, drained, calls } = await start();
    const chat = await chatWith();
    telegram.fault = (method) => method !== "getUpdates" && { hangUp: true };
    await post(chat, "Patient");
    await until(() => calls("sendChatAction").length === 3);
    telegram.fault = undefined;
    await drained(chat);
    expect(telegram.textsIn(OWNER)).toEqual(["Patient"]);
    expect(calls("sendMessage")).toHaveLength(2);
  });

  test("an alert, too, arrives three times at most", async () => {
    let running = await start();
    const { telegram, redis } = running;
    telegram.fault = loseAnswers(OWNER);
    await createAlerts(running.bus, running.log).raise("key", "The key is refused");
    for (const copies of [2, 3]) {
      await until(() => telegram.textsIn(OWNER).length === copies);
      await running.bots.close(5000);
      running = await start(telegram);
    }
    await until(async () => (await redis.scard("besom:alerts:told:key")) === 2);
    expect(telegram.textsIn(OWNER)).toHaveLength(3);
  });
});

describe("on Discord", () => {
  const start = useDiscord();

  test.each([
    ["a public thread's reply goes to its channel", 11, [like(/The plan$/)]],
    ["a private thread's reply goes to nobody else", 12, []],
  ])("once it is locked, %s, and the owner is told", async (_what, type, inChannel) => {
    const { discord, received, post, drained, texts } = await start();
    discord.channels.find(({ id }) => id === THREAD).type = type;
    discord.say("1001", `<@${BOT.id}> plan?`, { channel: THREAD, mentions: [BOT] });
    const [{ chat, address }] = await received();
    discord.fault = ({ method, path }) => method === "POST" && path.includes(THREAD) && { status: 403, code: 160005 };
    await post(chat, { text: "The plan", address });
    await drained(chat);
    expect(texts(GENERAL)).toEqual(inChannel);
    const alert = await until(() => texts(dmOf(String(OWNER)))[0]);
    expect(alert).toContain(`channel ${THREAD}`);
    expect(alert).not.toContain("The plan");
  });
});
