import { expect, test } from "vitest";
import { OverflowError, RetryLaterError } from "../../src/model/errors.js";
import { startOllama } from "../fakes/ollama.js";
import { ask, assistant, failure, modelsAt, result, running, signal, text, user } from "./support.js";

async function open(server = {}, contextWindow?: number) {
  const fake = await running(startOllama(server));
  const settings = { models: { providers: { ollama: { models: [{ id: "llama3.1:8b", contextWindow }] } } } };
  return { fake, model: await modelsAt(fake, {}, settings).get("ollama/llama3.1:8b") };
}

const prompt = (tokens: number, promptTokens = tokens) => ({
  messages: [user(text("word".repeat(tokens)))],
  promptTokens,
});

test.each([
  ["16,384 in place of the usual 4,096", { served: 4096, loaded: false }, undefined, 16_384],
  ["the server's, if that is enough for a chat", { served: 8192 }, undefined, 8192],
  ["the server's, learnt by loading the model", { served: 65_536, loaded: false }, undefined, 65_536],
  ["that of the same weights under another name", { served: 65_536, loadedAs: "original" }, undefined, 65_536],
  ["the Modelfile's", { parameters: "stop x\nnum_ctx    12000", loaded: false }, undefined, 12_000],
  ["no longer than the model was trained for", { served: 4096, trained: 8192 }, undefined, 8192],
  ["the settings'", { served: 8192 }, 64_000, 64_000],
])("the window that Ollama is asked for is %s", async (_, server, stated, window) => {
  const { fake, model } = await open(server, stated);
  await ask(model);
  expect([model.traits.window, fake.requests[0].body.options.num_ctx]).toEqual([window, window]);
});

test("a prompt that does not fit is refused and not cut, however low its estimate", async () => {
  const { model } = await open({ served: 8192 });
  expect(await failure(ask(model, prompt(9000, 1000)))).toBeInstanceOf(OverflowError);
});

test("a reply that ends at the window's edge is told from one that ends at the output limit", async () => {
  const { fake, model } = await open({ served: 8192 });
  fake.respond = () => ({ deltas: ["Well"], stopReason: "max_tokens", usage: { eval_count: 192 } });
  expect((await ask(model, prompt(8000, 4000))).stop).toBe("window");
  expect((await ask(model)).stop).toBe("length");
});

test("a model without tools is offered none", async () => {
  const { fake, model } = await open({ capabilities: ["completion"] });
  expect((await ask(model, { effort: "high" })).content).toEqual([text("OK.")]);
  expect(fake.requests[0].body).not.toHaveProperty("tools");
});

test("thinking is switched by the effort, kept out of the answer, and goes back beside its call", async () => {
  const { fake, model } = await open({ capabilities: ["completion", "tools", "thinking"] });
  fake.respond = () => ({ content: [{ thinking: "Look first." }, { type: "tool_use", name: "read", input: {} }] });
  const { content } = await ask(model, { effort: "low" });
  expect(content.map(({ type }) => type)).toEqual(["thinking", "call"]);
  const messages = [user(text("Go")), assistant(...content), user(result(content[1].id, text("Done")))];
  await ask(model, { messages, effort: "off" });
  expect(fake.requests.map(({ body }) => body.think)).toEqual([true, false]);
  expect(fake.requests[1].body.messages.slice(2)).toMatchObject([{ thinking: "Look first." }, { tool_name: "read" }]);
});

test("a model on the server is free, and one in Ollama's cloud is not", async () => {
  expect((await open()).model.prices(1000)).toBeUndefined();
  const { model } = await open({ remote_host: "https://ollama.com:443" });
  expect(model.prices(1000).input).toBeGreaterThan(0);
  expect(model.traits.window).toBe(131_072);
});

test("a server that starts after besom is asked again", async () => {
  const { fake, model } = await open({ up: false, served: 65_536 });
  expect(await failure(model.refresh(signal))).toBeInstanceOf(RetryLaterError);
  fake.state.up = true;
  await model.refresh(signal);
  expect(model.traits).toMatchObject({ window: 65_536, images: true });
});

test.each([
  [{ model: "another" }, "ollama pull llama3.1:8b"],
  [{ loadError: "model requires more system memory (9 GiB) than is available (4 GiB)" }, "more system memory"],
  [{ capabilities: ["embedding"] }, "not a model that can chat"],
  [{ version: "0.9.6" }, "Update it"],
])("a check fails with the cause for %j", async (server, cause) => {
  const { model } = await open(server);
  expect(await failure(model.check(signal))).toMatchObject({
    name: "AccountError",
    message: expect.stringContaining(cause),
  });
});

test("the models that can chat are listed", async () => {
  expect(await (await open()).model.providerModels(signal)).toEqual(["llama3.1:8b"]);
});
