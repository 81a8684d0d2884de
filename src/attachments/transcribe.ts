import { extname } from "node:path";
import { proxyProblem } from "../../common/errors.js";
import { withDeadline } from "../../common/wait.js";
import type { Environment, TranscriptionSettings } from "../config/schema.js";
import { withoutAmbientSettings } from "../model/route.js";
import { MEGABYTE, UnreadableError } from "./files.js";

const OPENAI_URL = "https://api.openai.com/v1";
/** OpenAI's limit. */
const MAX_AUDIO_BYTES = 25 * MEGABYTE;
const DEADLINE_MS = 90_000;

export type Recording = { bytes: Buffer; name: string; mediaType?: string };
export type Transcribe = (recording: Recording, signal: AbortSignal) => Promise<string>;

/** Endpoints detect the format by the extension, and accept the platforms' voice notes only as `.ogg`. */
function uploadName(name: string): string {
  const extension = extname(name).toLowerCase();
  return `voice${/^\.(flac|m4a|mp3|mp4|mpeg|mpga|wav|webm)$/.test(extension) ? extension : ".ogg"}`;
}

/** Reports only the status, because an endpoint's error message can quote the API key. */
function explain(status: number | undefined): string {
  if (status === undefined) return "The transcription service did not answer.";
  if (status === 401 || status === 403) return "The transcription service refused `media.transcription.apiKey`.";
  if (status === 404) return "The transcription service does not know `media.transcription.model` or its `baseUrl`.";
  return `The transcription service failed with status ${status}.`;
}

export function transcriber(settings: TranscriptionSettings | undefined, env: Environment): Transcribe {
  return async ({ bytes, name, mediaType }, signal) => {
    if (!settings) throw new UnreadableError("Voice notes need `media.transcription` in the settings.");
    if (bytes.length > MAX_AUDIO_BYTES) throw new UnreadableError(`It is over ${MAX_AUDIO_BYTES / MEGABYTE} MB.`);
    const { baseUrl: baseURL = OPENAI_URL, model } = settings;
    const { default: OpenAI, APIError, toFile } = await import("openai");
    // OpenAI's credentials go to OpenAI alone. The SDK wants some key even where the server needs none.
    const ownKey = new URL(baseURL).origin === new URL(OPENAI_URL).origin ? env.OPENAI_API_KEY : undefined;
    const apiKey = settings.apiKey || ownKey || "none";
    const client = withoutAmbientSettings(() => new OpenAI({ baseURL, apiKey, maxRetries: 0, logLevel: "off" }));
    const file = await toFile(bytes, uploadName(name), { type: mediaType });

    // The SDK's own timeout ends when the headers arrive.
    const answer = await withDeadline({ what: "Transcription", ms: DEADLINE_MS, signal }, (limited) =>
      client.audio.transcriptions.create({ file, model }, { signal: limited }),
    ).catch((error: unknown) => {
      const proxy = proxyProblem(error);
      if (proxy) throw new UnreadableError(`The transcription service was not reached, because ${proxy}.`);
      throw new UnreadableError(explain(error instanceof APIError ? error.status : undefined));
    });
    const text: unknown = answer?.text;
    if (typeof text !== "string") throw new UnreadableError("The transcription service sent no transcript.");
    if (!text.trim()) throw new UnreadableError("No speech was heard in it.");
    return text.trim().toWellFormed();
  };
}
