// The routes under the real worker. Each fake refuses a request that breaks a rule of its API.
import { expect, onTestFinished, test } from "vitest";
import { Ledger } from "../../src/usage/ledger-store.js";
import { startOllama } from "../fakes/ollama.js";
import { startOpenAi } from "../fakes/openai.js";
import { FLUSHED_NOTE, filler, kindOf, toolUse, use } from "../support/script.js";
import { smallTail, startWorld } from "../support/world.js";
import { running } from "./support.js";

const [CLAUDE, COMPATIBLE, OLLAMA] = ["anthropic/claude-sonnet-5-6", "gateway/qwen3", "ollama/llama3.1:8b"];
const WINDOW = 32_768;

async function startOn(model) {
  const [gateway, ollama] = await Promise.all([running(startOpenAi({ window: WINDOW })), running(startOllama())]);
  const providers = {
    gateway: { api: "openai-completions", baseUrl: gateway.url, models: [{ id: "qwen3", contextWindow: WINDOW }] },
    ollama: { baseUrl: ollama.url },
  };
  const world = await startWorld({ ...smallTail({}, { model }), settings: { models: { providers } }, thinking: true });
  gateway.respond = ollama.respond = world.anthropic.respond;
  onTestFinished(() => {
    for (const { invalid, tokens, body } of [...gateway.requests, ...ollama.requests]) {
      expect(invalid).toBeUndefined();
      expect(tokens + (body.max_tokens ?? 0)).toBeLessThanOrEqual(WINDOW);
    }
  });
  return { world, fakes: { [CLAUDE]: world.anthropic, [COMPATIBLE]: gateway, [OLLAMA]: ollama } };
}

test.each([COMPATIBLE, OLLAMA])("%s runs tools, flushes and compacts, when asked and at its limit", async (model) => {
  const { world, fakes } = await startOn(model);
  const { requests } = fakes[model];
  const both = { content: [toolUse("read", { path: world.file("a.txt", "gate B14") }), toolUse("list", {})] };
  await world.ask("my booking is QX-7731", { steps: [both, use("write", { path: "b.txt", content: "seat 9" })] });
  expect(requests.at(-1).raw).toContain("gate B14");
  expect(world.read("b.txt")).toBe("seat 9");

  await world.fill(3);
  expect(await world.compact()).toContain("complete");
  expect(requests.map(kindOf)).toEqual(expect.arrayContaining(["flush", "summary"]));
  expect(world.notes()).toContain(FLUSHED_NOTE);

  for (let turn = 0; turn < 5; turn++) {
    await world.ask("read on", { steps: [use("read", { path: world.file("long.txt", filler(30_000, turn)) })] });
  }
  await world.idle();
  expect(await world.compactions()).toBeGreaterThan(1);
  expect(requests.findLast((request) => kindOf(request) === "turn").raw).toContain("QX-7731");
  expect(world.anthropic.requests).toEqual([]);
});

test("/model carries calls and results from route to route, and thinking to none but its own", async () => {
  const { world, fakes } = await startOn(CLAUDE);
  const facts = [];
  for (const model of [CLAUDE, COMPATIBLE, OLLAMA, COMPATIBLE, CLAUDE]) {
    await world.send(`/model ${model}`, { awaits: /is now/ });
    facts.push(`fact number ${facts.length}`);
    const read = toolUse("read", { path: world.file("a.txt", facts.at(-1)) });
    await world.ask("read it", {
      steps: [{ content: [model === CLAUDE ? read : { ...read, id: "functions.read:0" }] }],
    });
    const { raw, status } = fakes[model].requests.at(-1);
    expect(status).toBe(200);
    for (const fact of facts) expect(raw).toContain(fact);
    expect(raw.includes("signature")).toBe(model === CLAUDE);
  }
  expect(world.logged("model call failed")).toEqual([]);
});

test.each([CLAUDE, COMPATIBLE, OLLAMA])(
  "%s books a stream that broke off, and no call that was refused",
  async (model) => {
    const { world } = await startOn(model);
    world.script.push({ status: 529 }, { deltas: [filler(4000)], cut: true });
    await world.ask("hello");
    await world.idle();
    const { total } = await new Ledger({ redis: world.redis, timeZone: "UTC" }).report({ days: 3 });
    const [{ call }] = (await world.transcript()).filter(({ kind }) => kind === "assistant");
    expect(total.calls).toBe(2);
    expect(total.output - call.usage.output).toBeGreaterThan(800);
  },
);

test("broken arguments run nothing and are explained, and loosely typed ones are read", async () => {
  const { world, fakes } = await startOn(COMPATIBLE);
  const writing = (json) => ({
    rawDeltas: [{ tool_calls: [{ index: 0, id: "a", function: { name: "write", arguments: json } }] }],
  });
  const steps = [
    writing('{"path": "a.txt", "content": "spoilt",}'),
    use("read", { path: world.file("a.txt", "gate B14"), limit: "2000", line: null }),
  ];
  await world.ask("save it", { steps });
  const results = fakes[COMPATIBLE].requests.at(-1).body.messages.filter(({ role }) => role === "tool");
  expect(results[0].content).toMatch(/^Error: Not run.*not valid JSON.*spoilt/);
  expect(results[1].content).toContain("gate B14");
});
