import { describe, expect, test } from "vitest";
import { EFFORTS } from "../../src/config/agent.js";
import { textOf } from "../../src/context/messages.js";
import { promptSize } from "../../src/context/request.js";
import { RejectedError } from "../../src/model/errors.js";
import { startAnthropic } from "../fakes/anthropic.js";
import { readPrompt } from "../fakes/anthropic-rules.js";
import { ask, assistant, call, failure, KEY, modelsAt, result, running, text, user } from "./support.js";

const PROXY = { ANTHROPIC_BASE_URL: "https://proxy.test" };
const USE = { type: "tool_use", id: "a", name: "read", input: {} };

async function open(id: string, env = {}, options = {}) {
  const fake = await running(startAnthropic(options));
  const models = modelsAt(fake, { ANTHROPIC_API_KEY: KEY, ...env });
  return { fake, models, model: await models.get(`anthropic/${id}`) };
}

const afterStep = (...step) => ({
  messages: [user(text("Hello")), assistant(...step), user(result("a", text("Done")))],
});

describe("effort", () => {
  const high = { output_config: { effort: "high" } };

  test.each([
    ["claude-sonnet-5-6", { output_config: { effort: "low" } }, high],
    ["claude-opus-9", { output_config: { effort: "low" } }, high],
    ["claude-sonnet-5-5", { thinking: { type: "between_tools" } }, high],
    ["claude-haiku-5-5", { thinking: { type: "disabled" } }, high],
    ["claude-opus-4-8", {}, { thinking: { type: "adaptive" }, ...high }],
    ["claude-haiku-4-5-20251001", {}, { thinking: { type: "enabled", budget_tokens: 16_384 } }],
  ])("%s gets the nearest that it takes to off and to high, and nothing when it is unset", async (id, off, deep) => {
    const { fake, model } = await open(id, PROXY);
    for (const effort of [undefined, "off", "high"]) await ask(model, { effort });
    const sent = fake.requests.map(({ body: { thinking, output_config } }) => ({ thinking, output_config }));
    expect(sent).toEqual([{}, off, deep]);
  });

  test.each(["claude-sonnet-5-6", "claude-sonnet-5-5", "claude-haiku-5-5", "claude-sonnet-4-6", "claude-haiku-4-5"])(
    "%s takes any level in the middle of a tool loop, with or without thinking behind it",
    async (id) => {
      const { fake, model } = await open(id, {}, { thinking: true });
      fake.respond = () => ({ content: [USE] });
      const [thought, asked] = (await ask(model, { effort: "low" })).content;
      for (const effort of EFFORTS) {
        for (const step of [[asked], [{ ...thought, stale: true }, asked]])
          await ask(model, { effort, ...afterStep(...step) });
      }
      expect(fake.requests.flatMap(({ invalid }) => invalid ?? [])).toEqual([]);
    },
  );

  test("with a budget, a renewal is not sent", async () => {
    const { fake, model } = await open("claude-haiku-4-5");
    expect(await failure(ask(model, { effort: "low", maxTokens: 0 }))).toBeInstanceOf(RejectedError);
    expect(fake.requests).toEqual([]);
  });

  test("that a model refuses is left out, and is remembered only if that helps", async () => {
    const { fake, model } = await open("my-deployment", PROXY);
    const refusal = { status: 400, message: "This model does not support the effort parameter." };
    fake.respond = () => refusal;
    expect(await failure(ask(model, { effort: "high" }))).toBeInstanceOf(RejectedError);
    fake.respond = ({ body }) => (body.output_config ? refusal : "OK.");
    for (let count = 0; count < 2; count++) await ask(model, { effort: "high" });
    expect(fake.requests.map(({ body }) => "output_config" in body)).toEqual([true, false, true, false, false]);
  });
});

describe("a note between tool calls", () => {
  const NOTE = "The gate is B14. I will save that.";
  const noting = ({ body }) => ({
    content: [{ type: "thinking", thinking: NOTE, signature: readPrompt(body).signature }, USE],
  });

  test("is shown to the user and to other models, and goes back to its own as it came", async () => {
    const { fake, model, models } = await open("claude-sonnet-5-6");
    fake.respond = noting;
    let streamed = "";
    const { content } = await ask(model, {}, { onText: (delta) => (streamed += delta) });
    expect([textOf(content), streamed.trim()]).toEqual([NOTE, NOTE]);

    await ask(model, afterStep(...content));
    await ask(model, afterStep(...content.slice(1)));
    await ask(await models.get("anthropic/claude-haiku-4-5"), afterStep(...content));
    expect(fake.requests.slice(1).map(({ body }) => body.messages[1].content)).toMatchObject([
      [{ type: "thinking", thinking: NOTE }, USE],
      [text(NOTE), USE],
      [text(NOTE), USE],
    ]);
  });

  test("is not taken from thinking that may be reasoning, and the model is warned instead", async () => {
    const { fake, model } = await open("claude-sonnet-5-6", PROXY);
    fake.respond = noting;
    expect(textOf((await ask(model)).content)).toBe("");
    expect(fake.requests[0].body.system[0].text).toMatch(/^Be brief.*may not see/s);
  });

  test("is done without where the endpoint refuses the beta", async () => {
    const { fake, model } = await open("claude-sonnet-5-6");
    const refusal = { status: 400, message: "Unexpected value(s) for the `anthropic-beta` header." };
    fake.respond = ({ headers }) => (headers["anthropic-beta"] ? refusal : "OK.");
    expect((await ask(model)).content).toEqual([text("OK.")]);
  });

  test("that was lost is asked for once, when the turn would end without a word", async () => {
    const { fake, model } = await open("claude-sonnet-5-6", PROXY, { thinking: true });
    fake.respond = ({ raw }) => (raw.includes("seen nothing") ? NOTE : { content: [] });
    const { content, usage } = await ask(model, afterStep(call("a")));
    expect(content).toEqual([text(NOTE)]);
    expect(promptSize(usage)).toBe(fake.requests[0].tokens + fake.requests[1].tokens);
    expect((await ask(model, afterStep(text("Saving."), call("a")))).content).toEqual([]);
  });
});
