// Stands between besom and a real server, changes nothing, and keeps each model call.
import { request as forward } from "node:http";
import { onTestFinished } from "vitest";
import { serve } from "../fakes/http.js";

function kindOf({ messages, max_tokens, options }) {
  // A slice of a background call, or the warming of the cache.
  if ((max_tokens ?? options.num_predict) === 1) return "read";
  const asked = JSON.stringify(messages.findLast(({ role }) => role === "user"));
  return /<housekeeping kind=\\"([\w-]+)/.exec(asked)?.[1] ?? "turn";
}

/** The prompt's size, in any of the three protocols. */
function promptTokens(answer) {
  const count = (name) => Number(new RegExp(`"${name}":(\\d+)`).exec(answer)?.[1] ?? 0);
  return (
    count("prompt_tokens") || count("prompt_eval_count") || count("input_tokens") + count("cache_read_input_tokens")
  );
}

export async function startRecorder(serverUrl) {
  const calls = [];
  const recorder = await serve(({ url, method, headers }, response, body) => {
    const isCall = /\/(chat\/completions|messages|api\/chat)(\?|$)/.test(url);
    const call = { kind: isCall && kindOf(JSON.parse(body)), body: String(body), answer: "", isOver: false };
    if (isCall) calls.push(call);
    const onward = forward(serverUrl + url, { method, headers, agent: false }, (answer) => {
      call.status = answer.statusCode;
      answer.on("data", (chunk) => {
        call.firstTokenAt ??= /"(content|text)":"[^"]|"done":true|finish_reason":"|message_stop/.test(chunk)
          ? performance.now()
          : undefined;
        call.answer += chunk;
      });
      answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    });
    onward.on("error", () => response.destroy()).end(body);
    response.on("close", () => {
      Object.assign(call, {
        isOver: true,
        isAborted: !response.writableEnded,
        promptTokens: promptTokens(call.answer),
      });
      onward.destroy();
    });
  });
  onTestFinished(() => recorder.close());
  return { url: recorder.url, calls };
}
