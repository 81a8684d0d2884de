import { describe, expect, test } from "vitest";
import { gate, never, toolResults, toolUse, use } from "../support/script.js";
import { until } from "../support/until.js";
import { GROUP, OWNER, smallTail, startWorld } from "../support/world.js";
import { everShown, mention, stored, turnRequests } from "./helpers.js";

const text = (words) => ({ type: "text", text: words });
const typings = ({ telegram }) => telegram.calls.filter(({ method }) => method === "sendChatAction").length;

describe("silence", () => {
  test("the marker is never shown, even in pieces, and a reply that starts like it arrives", async () => {
    const world = await startWorld();
    async function* marker() {
      yield "NO";
      await until(() => typings(world));
      yield "_REPLY";
    }
    world.script.push({ deltas: marker() }, "**NO_REPLY**\n", { deltas: ["NO", ", that is wrong"] });
    for (const words of ["one", "two"]) {
      world.telegram.say(OWNER, words);
      await world.idle();
    }
    expect(world.requests("turn")).toHaveLength(2);
    expect(everShown(world)).toBe("");
    expect((await world.send("is it so?")).text).toBe("NO, that is wrong");
  });

  test("words beside a marker are delivered, and no preview shows it", async () => {
    const world = await startWorld();
    async function* deltas() {
      yield "Nothing has changed.\n\nHEART";
      await until(() => everShown(world));
      yield "BEAT_OK";
    }
    world.script.push({ deltas: deltas() });
    expect((await world.send("any news?")).text).toBe("Nothing has changed.");
    expect(everShown(world)).not.toContain("HEART");
  });
});

describe("a failed attempt", () => {
  test("is tried again no sooner than the provider asks", async () => {
    const world = await startWorld();
    const times = [];
    world.bend = () => void times.push(performance.now());
    await world.ask("hello", { steps: [{ status: 429, headers: { "retry-after": "1" } }] });
    expect(times[1] - times[0]).toBeGreaterThan(950);
    expect(world.telegram.messages).toHaveLength(1);
  });

  test("is given up at once if the provider asks for a day, or would refuse again", async () => {
    const world = await startWorld();
    world.script.push({ status: 429, headers: { "retry-after": "86400" } }, { status: 400, message: "odd field" });
    for (const words of ["one", "two"]) expect((await world.send(words)).text).toMatch(/^⚠️ .*message is kept/s);
    expect(world.requests("turn")).toHaveLength(2);
  });

  test.each([{ cut: true }, { streamError: true }])("leaves no preview and no history: %o", async (ending) => {
    const world = await startWorld();
    async function* deltas() {
      yield "A doomed start";
      await world.seesPreview(/A doomed start/);
    }
    await world.ask("@besom_bot hello", { steps: [{ deltas: deltas(), ...ending }], reply: "Whole.", extra: mention });
    await until(() => world.telegram.textsIn(GROUP).join() === "Whole.");
    expect(JSON.stringify(await world.transcript())).not.toContain("doomed");
  });
});

describe("stop reasons", () => {
  test("a paused search goes on, and is stored and sent as one reply", async () => {
    const world = await startWorld();
    const search = { type: "server_tool_use", id: "srvtoolu_1", name: "web_search", input: { query: "tides" } };
    const found = { type: "web_search_tool_result", tool_use_id: "srvtoolu_1", content: [] };
    world.script.push(
      { content: [text("Looking."), search], stopReason: "pause_turn" },
      { content: [found, text("High tide is at six.")] },
    );
    expect((await world.send("tides?")).text).toBe("Looking.\n\nHigh tide is at six.");
    expect(world.requests("turn")[1].body.messages.at(-1).role).toBe("assistant");
    expect((await world.transcript()).filter(({ kind }) => kind === "assistant")).toHaveLength(1);
    await world.ask("thanks");
  });

  test("a refusal, an empty answer and an output limit each get a sentence, and the chat goes on", async () => {
    const world = await startWorld();
    world.script.push({ content: [text("Forbidden start")], stopReason: "refusal" });
    expect((await world.send("one")).text).toContain("declined");
    world.script.push({ content: [] });
    expect((await world.send("two")).text).toContain("no answer");
    world.script.push({ content: [text("Chapter one")], stopReason: "max_tokens" });
    await world.send("three", { awaits: /cut short/ });
    expect(world.shown(/^Chapter one$/)).toHaveLength(1);
    world.script.push({ content: [toolUse("write", { path: "half.txt", content: "ha" })], stopReason: "max_tokens" });
    expect((await world.send("four")).text).toContain("cut short");
    expect(() => world.read("half.txt")).toThrow();
    expect((await world.ask("five")).raw).not.toContain("Forbidden start");
  });

  test("a window that fills while the model writes is compacted, and the request is answered", async () => {
    const world = await startWorld(smallTail());
    await world.fill(3);
    await world.ask("go on", { steps: [{ content: [text("Cut")], stopReason: "model_context_window_exceeded" }] });
    expect(await world.compactions()).toBe(1);
  });
});

describe("a turn", () => {
  test("that fails the same call without end stops at the step limit, and leaves a valid history", async () => {
    const world = await startWorld({ defaults: { economy: { enabled: false } } });
    world.bend = (kind) => kind === "turn" && use("read", { path: "missing.txt" });
    await world.send("read it", { awaits: /stopped after 200 steps/ });
    world.bend = undefined;
    expect(toolResults(await world.ask("never mind"))).toHaveLength(201);
  });

  test("answers all the messages that waited for it, in order, at once", async () => {
    const world = await startWorld();
    const first = gate();
    world.bend = () => first.opened;
    world.telegram.say(OWNER, "one");
    await turnRequests(world, 1);
    for (const words of ["two", "three", "four"]) world.telegram.say(OWNER, words);
    await stored(world);
    first.open();
    await world.idle();
    expect(world.requests("turn").map(({ raw }) => /two.*three.*four/s.test(raw))).toEqual([false, true]);
  });

  test("sends what the model says between steps, and shows a short line for the tool at work", async () => {
    const world = await startWorld();
    world.bend = (_kind, request) => toolResults(request).length > 0 && never();
    const path = `${"folder/".repeat(100)}notes.txt`;
    world.script.push({ content: [text("Let me look."), toolUse("read", { path })] });
    world.telegram.say(OWNER, "@besom_bot look", mention);
    const line = await world.seesPreview(/Reading folder/);
    expect(line.text.length).toBeLessThanOrEqual(80);
    expect(world.shown(/^Let me look\.$/)).toHaveLength(1);
  });

  test("keeps its typing sign up while it waits for a compaction", async () => {
    const world = await startWorld(smallTail());
    await world.fill(3);
    const summary = gate();
    world.bend = (kind) => kind === "summary" && summary.opened;
    const listener = world.redis.duplicate({ lazyConnect: false });
    const signals = [];
    listener.on("pmessage", (_pattern, _channel, json) => signals.push(JSON.parse(json)));
    await listener.psubscribe("besom:signal:live*");
    const reply = world.ask("go on", {
      steps: [{ status: 400, message: "prompt is too long: 300000 tokens > 200000 maximum" }],
    });
    await until(() => world.requests("summary").length);
    const waiting = signals.at(-1);
    expect(waiting.kind).toBe("typing");
    world.skip(5000);
    const seen = signals.length;
    await until(() => signals.length > seen);
    expect(signals.at(-1)).toEqual(waiting);
    listener.disconnect();
    summary.open();
    await reply;
  });
});
