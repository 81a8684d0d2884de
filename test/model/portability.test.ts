// A chat that moves from model to model, and is stopped, crashes and is compacted on the way.
import fc from "fast-check";
import { expect, test } from "vitest";
import { callsOf } from "../../src/context/messages.js";
import { toPrompt } from "../../src/context/prompt.js";
import { buildView } from "../../src/context/view.js";
import { startAnthropic } from "../fakes/anthropic.js";
import { startOpenAi } from "../fakes/openai.js";
import { deepSeek, gemma, mistral, withoutTools } from "../fakes/openai-dialects.js";
import { startResponses } from "../fakes/openai-responses.js";
import { ask, image, KEY, modelsAt, running, SONNET, text } from "./support.js";

/** `write` gives a reply that makes calls with these ids. */
const plainly = (ids) => ({
  content: [text("Looking."), ...ids.map((id) => ({ type: "tool_use", id, name: "read", input: {} }))],
});
const reasoned = (reasoning) => (ids) => ({
  rawDeltas: [
    reasoning,
    { content: "Looking." },
    ...ids.map((id, index) => ({
      tool_calls: [{ index, id, function: { name: "read", arguments: index ? "{" : "{}" } }],
    })),
  ],
});
const withRules = (rules) => () => startOpenAi({ rules });

const ROUTES = [
  { ref: SONNET, start: () => startAnthropic({ thinking: true }), write: plainly },
  {
    ref: "openai/gpt-test",
    start: startResponses,
    write: (ids) => ({ content: [{ type: "thinking" }, ...plainly(ids).content] }),
  },
  { ref: "google/gemini-test", start: startOpenAi, write: plainly, id: () => "" },
  {
    ref: "openrouter/anthropic/claude-test",
    start: startOpenAi,
    write: reasoned({ reasoning_details: [{ type: "reasoning.encrypted", data: "sealed" }] }),
  },
  {
    ref: "gateway/nine-letters",
    start: withRules(mistral),
    write: plainly,
    id: (serial) => `${serial}`.padStart(9, "a"),
  },
  {
    ref: "gateway/wants-it-back",
    start: withRules(deepSeek),
    write: reasoned({ reasoning_content: "Hmm." }),
    id: () => "functions.read:0",
  },
  { ref: "gateway/two-roles", start: withRules(gemma), write: plainly },
  { ref: "gateway/only-chats", start: withRules(withoutTools), write: plainly },
];

const step = fc.record({
  route: fc.nat(ROUTES.length - 1),
  calls: fc.nat(2),
  /** A stop or a crash leaves calls without results. */
  results: fc.nat(2),
  showsImage: fc.boolean(),
  userInterrupts: fc.boolean(),
  compacts: fc.nat(5).map((roll) => roll === 0),
});

async function open(route) {
  const fake = await running(route.start());
  const env = { ANTHROPIC_API_KEY: KEY, OPENAI_API_KEY: KEY, GEMINI_API_KEY: KEY, OPENROUTER_API_KEY: KEY };
  const models = [{ id: route.ref.split("/")[1], input: ["text", "image"] }];
  const settings = { models: { providers: { gateway: { baseUrl: fake.url, models } } } };
  return { ...route, fake, model: await modelsAt(fake, env, settings).get(route.ref) };
}

/** The items of a request, without the cache markers, which move. */
const itemsOf = ({ raw }) => {
  const body = JSON.parse(raw, (name, value) => (name === "cache_control" ? undefined : value));
  return (body.messages ?? body.input).map((item) => JSON.stringify(item));
};

test("every route takes a history that any others wrote, and its requests extend one another", async () => {
  const routes = await Promise.all(ROUTES.map(open));
  let serial = 0;

  async function chat(steps) {
    let entries = [];
    const add = (entry) => entries.push({ ...entry, seq: ++serial, at: 0 });
    const previous = new Map();
    add({ kind: "user", parts: [text("Start")] });
    for (const { route, calls, results, showsImage, userInterrupts, compacts } of steps) {
      const { fake, model, write, id = (count) => `toolu_${count}` } = routes[route];
      fake.respond = () => write(Array.from({ length: model.traits.tools ? calls : 0 }, () => id(++serial)));
      const { messages, marks } = toPrompt(buildView(entries));
      const { content } = await ask(model, { messages, cache: { ttl: "5m", marks } });

      const attempts = fake.requests.splice(0);
      const sent = itemsOf(attempts.at(-1));
      // Only a refusal may change the form of a request.
      const before = attempts.length === 1 ? (previous.get(route) ?? []) : [];
      expect(sent.slice(0, before.length)).toEqual(before);
      previous.set(route, sent);

      add({ kind: "assistant", content });
      const answered = callsOf(content).slice(0, results);
      for (const { id: callId } of answered) {
        add({ kind: "result", callId, parts: [showsImage ? image() : text("Done")], isError: false });
      }
      if (userInterrupts || answered.length === 0) add({ kind: "user", parts: [text("And now?")] });
      if (!compacts) continue;
      entries = entries.slice(-2);
      add({ kind: "compaction", text: "The summary.", media: [], midTurn: false });
      previous.clear();
    }
  }

  await fc.assert(fc.asyncProperty(fc.array(step, { minLength: 10, maxLength: 16 }), chat), { seed: 1, numRuns: 25 });
});
