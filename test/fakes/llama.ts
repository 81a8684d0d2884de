// llama-server on loopback, as build 9222 behaves: Chat Completions with a prefill, beside the server's own paths.
import { sendJson } from "./http.js";
import { COMPLETIONS, startApi } from "./openai.js";

export async function startLlama(changes = {}) {
  const state = { up: true, window: 16_384, tools: true, busySlots: 0, ...changes };

  function otherwise({ url }, response) {
    const answer = {
      "/props": {
        default_generation_settings: { n_ctx: state.window },
        chat_template_caps: { supports_tools: state.tools, supports_tool_calls: state.tools },
        modalities: { vision: false },
      },
      "/slots": [0, 1, 2, 3].map((id) => ({ id, is_processing: id < state.busySlots })),
      "/v1/models": { data: [{ id: "model.gguf", owned_by: "llamacpp", meta: { n_ctx: state.window } }] },
    }[url.split("?")[0]];
    sendJson(response, answer ? 200 : 404, answer ?? { error: { message: "File Not Found", code: 404 } });
  }

  const fake = await startApi(
    {
      ...COMPLETIONS,
      faultIn: (body) => COMPLETIONS.faultIn({ ...body, messages: [...body.messages, { role: "user", content: "…" }] }),
      overflow: ({ tokens }) => tokens > state.window && "request exceeds the available context size",
    },
    { otherwise, isUp: () => state.up },
  );
  return Object.assign(fake, { state });
}
