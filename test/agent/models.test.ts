import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { filler, use } from "../support/script.js";
import { GUEST, OWNER, smallTail, startWorld } from "../support/world.js";

const [MAIN, SPARE, SMALL] = ["claude-sonnet-5-6", "claude-haiku-4-5", "claude-small"];
const modelsOf = (requests) => requests.map(({ body }) => body.model);

describe("fallbacks", () => {
  const defaults = { model: { primary: `anthropic/${MAIN}`, fallbacks: [`anthropic/${SPARE}`] } };

  test("take over for a whole turn, are announced once, and give way when the model is back", async () => {
    const world = await startWorld({ defaults });
    world.bend = (_kind, { body }) => body.model === MAIN && { status: 529 };
    await world.ask("one", { steps: [use("list", {})] });
    expect(modelsOf(world.requests("turn"))).toEqual([MAIN, MAIN, MAIN, SPARE, SPARE]);
    await world.ask("two");
    expect(modelsOf(world.requests("turn").slice(5))).toEqual([MAIN, SPARE]);
    expect(world.shown(/Running degraded/)).toHaveLength(1);
    expect(await world.status()).toMatch(/Degraded.*haiku/);

    world.bend = undefined;
    expect((await world.ask("three")).body.model).toBe(MAIN);
    expect(await world.status()).not.toContain("Degraded");
  });

  test("do not wait out a long pause, alert the owner of a refused account, and leave a bad request alone", async () => {
    const world = await startWorld({ defaults });
    await world.ask("one", { steps: [{ status: 429, headers: { "retry-after": "60" } }] });
    await world.ask("two", { steps: [{ status: 401 }], user: GUEST });
    expect((await world.sees(/ANTHROPIC_API_KEY/)).chatId).toBe(OWNER);
    world.script.push({ status: 400, message: "odd field" });
    await world.send("three", { awaits: /message is kept/ });
    expect(modelsOf(world.requests("turn"))).toEqual([MAIN, SPARE, MAIN, SPARE, MAIN]);
  });
});

describe("/model", () => {
  const options = {
    ...smallTail({}, { models: { [`anthropic/${SPARE}`]: { alias: "quick" } } }),
    settings: { models: { providers: { anthropic: { models: [{ id: SMALL, contextWindow: 16_000 }] } } } },
  };
  async function fillPastSmall(world) {
    await world.ask("read it", { steps: [use("read", { path: world.file("long.txt", filler(49_000)) })] });
    await world.fill(2);
    await world.ask("the newest words");
  }

  test("lists, switches by alias for this chat alone, refuses what is unknown, and goes back", async () => {
    const world = await startWorld(options);
    await world.ask("my cat is biscuit");
    expect((await world.send("/model")).text).toContain(`anthropic/${SPARE} (quick)`);
    expect((await world.send("/model  Quick ")).text).toBe(`🧠 The model is now anthropic/${SPARE}.`);
    expect((await world.send("/model ballad")).text).toMatch(/names no model.*quick/);
    expect((await world.send("/model nowhere/thing")).text).toContain("nowhere");
    const { body, raw } = await world.ask("its name?");
    expect([body.model, raw.includes("biscuit")]).toEqual([SPARE, true]);
    expect((await world.ask("hello", { user: GUEST })).body.model).toBe(MAIN);
    await world.send("/model default");
    expect((await world.ask("and now?")).body.model).toBe(MAIN);
  });

  test("compacts first for a smaller window", async () => {
    const world = await startWorld(options);
    await fillPastSmall(world);
    expect(await world.compact(`/model anthropic/${SMALL}`)).toMatch(/complete.*now anthropic\/claude-small/);
    const { body, tokens, raw } = await world.ask("go on");
    expect(body.model).toBe(SMALL);
    expect(tokens).toBeLessThan(12_000);
    expect(raw).toContain("the newest words");
  });

  test("stays if that compaction fails, and lets the new model summarise on a second try", async () => {
    const world = await startWorld(options);
    await fillPastSmall(world);
    world.bend = (_kind, { body }) => body.model === MAIN && { status: 404 };
    await world.send(`/model anthropic/${SMALL}`, { awaits: /The model stays the same/ });
    expect(await world.status()).toContain(MAIN);
    expect(await world.compact(`/model anthropic/${SMALL}`)).toContain("The model is now");
  });

  test("a chosen model that the settings no longer offer gives way to the default", async () => {
    const world = await startWorld();
    const path = join(world.root, "config.json5");
    const before = readFileSync(path, "utf8");
    const proxy = { api: "anthropic-messages", baseUrl: world.anthropic.url, apiKey: "key" };
    await world.restart(() =>
      writeFileSync(path, JSON.stringify({ ...JSON.parse(before), models: { providers: { proxy } } })),
    );
    await world.send(`/model proxy/${SPARE}`, { awaits: /is now proxy/ });
    await world.idle();
    await world.restart(() => writeFileSync(path, before));
    await world.send("/pin tea", { awaits: /Pinned/ });
    expect(world.shown(/back on the default model/)).toHaveLength(1);
    expect((await world.ask("hello")).body.model).toBe(MAIN);
  });
});
