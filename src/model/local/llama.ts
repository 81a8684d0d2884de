// What llama-server needs beyond the API that it speaks.
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import type { ModelRequest } from "../../context/request.js";
import type { Target } from "../route.js";
import { askServer } from "./http.js";

/** The server looks for clients that have left once a second. */
const NOTICED_WITHIN_MS = 1200;
const POLL_MS = 25;
/** The server answers only between two batches of a prompt, and a batch can take this long. */
const BATCH_TIMEOUT_MS = 120_000;

const slots = z.array(z.object({ is_processing: z.boolean() }));

/** Thinking is set through the chat template, which refuses a prefill while it is on. */
export function forLlama({ effort, ...request }: ModelRequest): ModelRequest {
  const level = request.prefill ? "off" : effort;
  if (!level) return request;
  const options = {
    enable_thinking: level !== "off",
    ...(effort && { reasoning_effort: effort === "off" ? "low" : effort }),
  };
  return { ...request, extraBody: { chat_template_kwargs: options } };
}

/** Waits until an aborted call has left its slot. A call sent earlier would get another slot, without the KV cache. */
export async function slotFreed(target: Target): Promise<void> {
  const noticedAt = performance.now() + NOTICED_WITHIN_MS;
  for (;;) {
    // A slot that is still busy after that time belongs to another client.
    const isLast = performance.now() >= noticedAt;
    const answer = await askServer(target, `/slots?model=${encodeURIComponent(target.id)}`, {
      signal: AbortSignal.timeout(BATCH_TIMEOUT_MS),
    }).catch(() => undefined);
    if (isLast || slots.safeParse(answer?.data).data?.every((slot) => !slot.is_processing)) return;
    await sleep(POLL_MS);
  }
}
