// The economy on OpenAI's own endpoint, whose cache has no markers.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cacheExpiresAt } from "../../src/context/economy/cache-stats.js";
import { Ledger } from "../../src/usage/ledger-store.js";
import { startResponses } from "../fakes/openai-responses.js";
import { KEY, running } from "../model/support.js";
import { filler } from "../support/script.js";
import { until } from "../support/until.js";
import { startWorld } from "../support/world.js";
import { everShown, MINUTE } from "./helpers.js";

const isRenewal = ({ body }) => body.max_output_tokens === 16;

/** The fake reports each prompt as cached but for what it adds, and starts an answer even to a renewal. */
async function startOn(model, refuses = (_body) => false) {
  const fake = await running(startResponses());
  const world = await startWorld({
    defaults: { model, compaction: { enabled: false } },
    settings: { models: { prices: { [model]: { input: 2, output: 10, cacheRead: 0.1 } } } },
    env: { OPENAI_API_KEY: KEY },
    openAiUrl: fake.url,
  });
  let cached_tokens = 0;
  fake.respond = (request) => {
    if (refuses(request.body)) return { status: 400, message: "Invalid value: '12h'." };
    const usage = { input_tokens_details: { cached_tokens }, output_tokens: 16 };
    cached_tokens = request.tokens;
    const text = isRenewal(request) ? "Unasked words" : world.script.shift();
    return { content: [{ type: "text", text }], usage, ...(isRenewal(request) && { stopReason: "max_tokens" }) };
  };
  return { world, fake };
}

async function chatEvery(world, minutes, turns) {
  for (let turn = 0; turn < turns; turn++) {
    await world.idle();
    world.skip(minutes * MINUTE);
    await world.ask(filler(3500, turn));
  }
  await world.idle();
}

async function renewalDue(world) {
  const at = Number(await world.redis.zscore("besom:due:inbox", (await world.state()).chat.id));
  expect(at).toBeGreaterThan(Date.now());
  return at;
}

test("a renewal repeats the last request, is booked as one, and its words reach neither chat nor history", async () => {
  const { world, fake } = await startOn("openai/gpt-5.5");
  await chatEvery(world, 20, 4);
  const [last, history] = [fake.requests.at(-1), await world.transcript()];
  const spent = async () => (await new Ledger({ redis: world.redis, timeZone: "UTC" }).report({ days: 3 })).total;
  const before = await spent();

  world.skip((await renewalDue(world)) - Date.now());
  const renewal = await until(() => fake.requests.find(isRenewal));
  await world.idle();
  expect(renewal.body).toEqual({ ...last.body, max_output_tokens: 16 });
  expect((await spent()).dollars - before.dollars).toBeCloseTo((last.tokens * 0.1 + 16 * 10) / 1e6, 8);
  expect((await world.send("/usage")).text).toMatch(/^renewal: /m);
  expect(await world.transcript()).toEqual(history);
  expect(everShown(world)).not.toContain("Unasked");
});

test("a refused 12-hour lifetime is not counted on", async () => {
  const { world, fake } = await startOn("openai/gpt-5.6-terra", (body) => body.prompt_cache_options);
  for (let turn = 0; turn < 20 && !fake.requests.some(({ status }) => status === 400); turn++)
    await chatEvery(world, 180, 1);
  expect(fake.requests.slice(-2).map(({ status }) => status)).toEqual([400, 200]);
  expect(cacheExpiresAt((await world.state()).cacheStats) - Date.now()).toBeLessThanOrEqual(30 * MINUTE);
});

test("after the settings name another model, no renewal goes to that one, which has nothing cached", async () => {
  const { world, fake } = await startOn("openai/gpt-5.5");
  await chatEvery(world, 20, 4);
  const at = await renewalDue(world);
  const file = join(world.root, "config.json5");
  await world.restart(() => writeFileSync(file, readFileSync(file, "utf8").replaceAll("gpt-5.5", "gpt-5.6-terra")));
  world.skip(at - Date.now());
  await world.idle();
  expect(fake.requests.filter(isRenewal).map(({ body }) => body.model)).toEqual([]);
});
