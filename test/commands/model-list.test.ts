import { expect, test } from "vitest";
import { listModels } from "../../src/commands/model-list.js";
import { startAnthropic } from "../fakes/anthropic.js";
import { KEY, modelsAt, running } from "../model/support.js";

const OFFERED = [...Array.from({ length: 40 }, (_, index) => `house-${index}`), "GPT-big", "gpt-small"];

async function open() {
  const fake = await running(startAnthropic({ models: OFFERED }));
  const settings = { agents: { defaults: { model: { primary: "sonnet", fallbacks: ["openai/gpt-test"] } } } };
  return { fake, models: modelsAt(fake, { ANTHROPIC_API_KEY: KEY }, settings) };
}

test("the provider's models are listed, up to a bound, with how many are left out", async () => {
  const text = await listModels((await open()).models, "sonnet", "");
  expect(text).toMatch(/^🧠 Model: anthropic\/claude-sonnet-5-6\n\n.*opus, sonnet, haiku/);
  expect(text).toMatch(/anthropic\/house-29\n…and 12 more/);
});

test("a filter searches every provider in the settings, and one that fails stops no other", async () => {
  expect(await listModels((await open()).models, "sonnet", " gpt BIG")).toBe(
    "anthropic offers:\nanthropic/GPT-big\n\nopenai did not give its list of models.",
  );
});

test("with the provider down, it still shows the model, its guessed price and the settings", async () => {
  const { fake, models } = await open();
  await fake.close();
  expect(await listModels(models, "anthropic/claude-opus-9", "")).toMatch(
    /opus-9\n⚠️ No price list.*openai\/gpt-test.*anthropic did not give its list/s,
  );
});
