import { expect, onTestFinished, test, vi } from "vitest";
import { PreviewCleanup } from "../../bots/host/outbound/previews.js";
import { OWNER } from "../bots/contract.js";
import { useDiscord } from "../bots/discord/setup.js";
import { dmOf, onNext } from "../fakes/discord.js";
import { gate } from "../support/script.js";
import { until } from "../support/until.js";

const start = useDiscord();

test("on Discord, a preview whose answer was lost is found by its nonce and removed", async () => {
  const { discord, received, live, texts } = await start();
  discord.say(OWNER, "hello");
  const [{ chat }] = await received();
  discord.fault = onNext("POST", /messages$/, "lostAnswer");
  await live(chat, "p", { kind: "text", offset: 0, delta: "Half an" });
  await until(() => discord.calls.some(({ method }) => method === "DELETE"));
  expect(texts(dmOf(OWNER))).toEqual([]);
});

test("no preview message is made that Redis has not heard of, since no other leader could remove it", async () => {
  const { discord, received, live, post, drained, texts } = await start();
  discord.say(OWNER, "hello");
  const [{ chat }] = await received();
  const redisAnswers = gate();
  const note = vi
    .spyOn(PreviewCleanup.prototype, "note")
    .mockImplementation(() => redisAnswers.opened.then(() => true));
  onTestFinished(() => note.mockRestore());
  await live(chat, "p", { kind: "text", offset: 0, delta: "Half an" });
  await until(() => note.mock.calls.length);
  await post(chat, "Something else");
  await drained(chat);
  expect(texts(dmOf(OWNER))).toEqual(["Something else"]);
  redisAnswers.open();
  await until(() => texts(dmOf(OWNER)).includes("Half an"));
});
