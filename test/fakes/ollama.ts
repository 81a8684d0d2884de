// Ollama's own API on loopback, as version 0.24 behaves. It takes the answers that the other fakes take.
import { countTokens, sendJson } from "./http.js";
import { startApi } from "./openai.js";

const usual = {
  up: true,
  key: "",
  version: "0.24.0",
  model: "llama3.1:8b",
  /** The name under which its weights are listed once they are loaded. */
  loadedAs: "llama3.1:8b",
  /** The window that the server gives a model unless it is asked for another. */
  served: 32_768,
  trained: 131_072,
  parameters: "",
  template: "",
  remote_host: "",
  capabilities: ["completion", "tools", "vision"],
  loaded: true,
  /** Why the model cannot be loaded. */
  loadError: "",
};

const details = { family: "llama", parameter_size: "8.0B", quantization_level: "Q4_K_M" };

const sizeOf = ({ messages, tools = [] }) =>
  [...messages, ...tools]
    .map(
      ({ content, images = [], ...rest }) => countTokens((content ?? "") + JSON.stringify(rest)) + images.length * 800,
    )
    .reduce((sum, size) => sum + size, 0);

async function stream(response, request, answer) {
  response.writeHead(200, { "content-type": "application/x-ndjson" });
  const send = (chunk) => response.write(`${JSON.stringify(chunk)}\n`);
  let written = "";
  function emit(message) {
    written += JSON.stringify(message);
    send({ message: { role: "assistant", content: "", ...message }, done: false });
  }
  for await (const content of answer.deltas ?? []) {
    if (response.destroyed) return;
    emit({ content });
  }
  for (const { type, text, thinking, id, name, input } of answer.content ?? []) {
    emit(
      type === "tool_use"
        ? { tool_calls: [{ id, function: { name, arguments: input } }] }
        : { content: text, thinking },
    );
  }
  if (answer.streamError) send({ error: answer.streamError.message ?? "an error was encountered" });
  else if (!answer.cut) {
    const done_reason = answer.stopReason === "max_tokens" ? "length" : "stop";
    send({
      done: true,
      done_reason,
      prompt_eval_count: request.tokens,
      eval_count: countTokens(written),
      ...answer.usage,
    });
  }
  response.end();
}

export async function startOllama(changes: Partial<typeof usual> = {}) {
  const state = { ...usual, ...changes };
  const loads = [];

  function faultIn({ tools, think, truncate, messages }) {
    if (truncate !== false) return "a prompt that is too long would be cut in silence";
    if (tools && !state.capabilities.includes("tools")) return `${state.model} does not support tools`;
    if (think && !state.capabilities.includes("thinking")) return `${state.model} does not support thinking`;
    const calls = messages.flatMap(({ tool_calls = [] }) => tool_calls);
    return calls.some((call) => typeof call.function.arguments !== "object")
      ? "arguments must be an object"
      : undefined;
  }

  function otherwise({ url }, response, bytes) {
    const body = JSON.parse(bytes.toString() || "{}");
    const { model, parameters, template, capabilities, trained, remote_host, loadedAs, served } = state;
    if (body.model && body.model !== model)
      return sendJson(response, 404, { error: `model '${body.model}' not found` });
    if (url === "/api/generate") {
      if (state.loadError) return sendJson(response, 500, { error: state.loadError });
      state.loaded = true;
      loads.push(body.options.num_ctx);
    }
    const answer = {
      "/api/version": { version: state.version },
      "/api/show": {
        parameters,
        template,
        capabilities,
        details,
        remote_host,
        model_info: { "llama.context_length": trained },
      },
      "/api/ps": { models: state.loaded ? [{ name: loadedAs, details, context_length: served }] : [] },
      "/api/tags": { models: [{ name: model }, { name: "nomic-embed-text:latest" }] },
      "/api/generate": { done: true, done_reason: "load" },
    }[url];
    return answer ? sendJson(response, 200, answer) : response.writeHead(404).end("404 page not found");
  }

  const fake = await startApi(
    {
      path: "/api/chat",
      ...{ sizeOf, faultIn, stream },
      overflow: ({ tokens, body }) => tokens > body.options.num_ctx && "the input length exceeds the context length",
      errorBody: (error) => ({ error }),
    },
    { key: state.key, otherwise, isUp: () => state.up },
  );
  return Object.assign(fake, { state, loads });
}
