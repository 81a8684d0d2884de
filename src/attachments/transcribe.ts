import { proxyProblem } from "../../common/errors.js";
import { withDeadline } from "../../common/wait.js";
import type { Environment, TranscriptionSettings } from "../config/schema.js";
import { withoutAmbientSettings } from "../model/route.js";
import { MEGABYTE, UnreadableError } from "./files.js";

const OPENAI_URL = "https://api.openai.com/v1";
/** OpenAI's limit. */
const MAX_AUDIO_BYTES = 25 * MEGABYTE;
const DEADLINE_MS = 90_000;
/** A second of Opus in Ogg. WAV would not do: some servers take only that, and would fail on every voice note. */
const SILENCE =
  "T2dnUwACAAAAAAAAAAABAAAAAAAAAIRs2SQBE09wdXNIZWFkAQEAAIC7AAAAAABPZ2dTAAAAAAAAAAAAAAEAAAABAAAAh1hgGgEQT3B1" +
  "c1RhZ3MAAAAAAAAAAE9nZ1MABIDKAAAAAAAAAQAAAAIAAABEM4y/CQICAgICAgICAvsG+wb7BvsG+wb7BvsG+wb7Bg==";

/** Endpoints detect the format by the `extension`. */
export type Recording = { bytes: Buffer; extension: string };
export type Transcribe = (recording: Recording, signal: AbortSignal) => Promise<string>;

export const HOW_TO_TRANSCRIBE =
  "Voice notes are not transcribed. To change that, set media.transcription: {} for OpenAI, with OPENAI_API_KEY, " +
  "or give it the baseUrl of a local Whisper server.";

/** The service worked, and found nothing to write down. */
class NoSpeechError extends UnreadableError {}

/** Reports only the status, because an endpoint's error message can quote the API key. */
function explain(status: number | undefined): string {
  if (status === undefined) return "The transcription service did not answer.";
  if (status === 401 || status === 403) return "The transcription service refused `media.transcription.apiKey`.";
  if (status === 404) return "The transcription service does not know `media.transcription.model` or its `baseUrl`.";
  if (status === 400 || status === 415) return "The transcription service could not decode the recording.";
  if (status === 413) return "The recording is too large for the transcription service.";
  return `The transcription service failed with status ${status}.`;
}

export function transcriber(settings: TranscriptionSettings | undefined, env: Environment): Transcribe {
  return async ({ bytes, extension }, signal) => {
    if (!settings) throw new UnreadableError("Voice notes and recordings need `media.transcription` in the settings.");
    if (bytes.length > MAX_AUDIO_BYTES) throw new UnreadableError(`It is over ${MAX_AUDIO_BYTES / MEGABYTE} MB.`);
    const { baseUrl: baseURL = OPENAI_URL, model } = settings;
    const { default: OpenAI, APIError, toFile } = await import("openai");
    // OpenAI's credentials go to OpenAI alone. The SDK wants some key even where the server needs none.
    const isOpenAi = new URL(baseURL).origin === new URL(OPENAI_URL).origin;
    if (isOpenAi && !settings.apiKey && !env.OPENAI_API_KEY) {
      throw new UnreadableError("Transcription needs OPENAI_API_KEY, or another `media.transcription.baseUrl`.");
    }
    const apiKey = settings.apiKey || (isOpenAi && env.OPENAI_API_KEY) || "none";
    const client = withoutAmbientSettings(() => new OpenAI({ baseURL, apiKey, maxRetries: 0, logLevel: "off" }));
    const file = await toFile(bytes, `voice.${extension}`);

    // The SDK's own timeout ends when the headers arrive.
    const answer = await withDeadline({ what: "Transcription", ms: DEADLINE_MS, signal }, (limited) =>
      client.audio.transcriptions.create({ file, model }, { signal: limited }),
    ).catch((error: unknown) => {
      const proxy = proxyProblem(error);
      if (proxy) throw new UnreadableError(`The transcription service was not reached, because ${proxy}.`);
      throw new UnreadableError(explain(error instanceof APIError ? error.status : undefined));
    });
    const text: unknown = answer?.text;
    if (typeof text !== "string") {
      const hint = "It may not take this format: whisper.cpp needs --convert, and ffmpeg.";
      throw new UnreadableError(`The transcription service sent no transcript. ${hint}`);
    }
    if (!text.trim()) throw new NoSpeechError("No speech was heard in it.");
    return text.trim().toWellFormed();
  };
}

/** Sends a moment of silence, in the format of a voice note. Throws what the sender of a real one would be told. */
export async function tryTranscription(settings: TranscriptionSettings, env: Environment): Promise<void> {
  const recording = { bytes: Buffer.from(SILENCE, "base64"), extension: "ogg" };
  await transcriber(settings, env)(recording, new AbortController().signal).catch((error: unknown) => {
    if (!(error instanceof NoSpeechError)) throw error;
  });
}
