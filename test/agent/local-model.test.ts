import { expect, onTestFinished, test } from "vitest";
import { openModels } from "../../src/cli/models.js";
import { settingsSchema } from "../../src/config/schema.js";
import { createModels } from "../../src/model/registry.js";
import { startOllama } from "../fakes/ollama.js";
import { silentLog } from "../support/log.js";
import { filler } from "../support/script.js";
import { startWorld } from "../support/world.js";

async function localModel(state) {
  const ollama = await startOllama(state);
  onTestFinished(() => ollama.close());
  const models = { providers: { ollama: { baseUrl: ollama.url } } };
  return { ollama, defaults: { model: "ollama/llama3.1:8b" }, settings: { models } };
}

async function open(state) {
  const { defaults, settings: more } = await localModel(state);
  const settings = settingsSchema.parse({ agents: { defaults }, ...more });
  return openModels(settings, createModels({ settings, env: {}, log: silentLog }));
}

test("start-up refuses a local model whose window is too small, but not one that is only down", async () => {
  await expect(open({ served: 4096 })).rejects.toThrow(/window of 4096 tokens.*OLLAMA_CONTEXT_LENGTH/);
  await expect(open({ up: false })).resolves.toBeUndefined();
});

test("a history is not compacted to the assumed window of a local model that was down at the start", async () => {
  const { ollama, ...options } = await localModel({});
  const world = await startWorld(options);
  await world.send(filler(24_000), { awaits: /OK/ });
  await world.idle();
  await world.restart(() => {
    ollama.state.up = false;
  });
  expect((await world.send("are you there?")).text).toContain("Your message is kept");
  ollama.state.up = true;
  await world.send("and now?", { awaits: /OK/ });
  expect(ollama.requests.at(-1).raw).toContain(filler(24_000));
  expect(await world.compactions()).toBe(0);
});
