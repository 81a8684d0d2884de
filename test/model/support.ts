import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import type { Message } from "../../src/context/messages.js";
import type { ModelRequest } from "../../src/context/request.js";
import type { Model } from "../../src/model/port.js";
import { createModels } from "../../src/model/registry/models.js";
import { tidy } from "../../src/ops/settings/environment.js";
import { settingsSchema } from "../../src/ops/settings/schema.js";
import { divertTo } from "../fakes/http.js";
import { tempFolder } from "../support/folder.js";
import { silentLog } from "../support/log.js";

export const KEY = "secret-key-0123456789";
export const SONNET = "anthropic/claude-sonnet-5-6";
export const signal = new AbortController().signal;

const mediaFolder = tempFolder();
let files = 0;

/** Closes a fake when the test ends. */
export async function running<Fake extends { close(): Promise<void> }>(starting: Promise<Fake>): Promise<Fake> {
  const fake = await starting;
  onTestFinished(() => fake.close());
  return fake;
}

/** Models whose every request goes to the fake, whatever address it is for. */
export function modelsAt(fake: { url: string }, env = {}, settings = {}, log = silentLog) {
  const fetch = divertTo(fake.url);
  const models = createModels({ settings: settingsSchema.parse(settings), env: tidy(env), log, fetch });
  return Object.assign(models, { addresses: fetch.addresses });
}

export const text = (words: string) => ({ type: "text" as const, text: words });
export const call = (id: string, name = "read") => ({ type: "call" as const, id, name, input: { path: "a.md" } });
export const result = (callId: string, ...parts) => ({ type: "result" as const, callId, parts, isError: false });
export const user = (...content): Message => ({ role: "user", content });
export const assistant = (...content): Message => ({ role: "assistant", content });

function saved(bytes: string): string {
  const file = `file-${++files}`;
  writeFileSync(join(mediaFolder, file), bytes);
  return file;
}

export const image = (bytes = "pixels") =>
  ({ type: "image", file: saved(bytes), mediaType: "image/png", width: 8, height: 8 }) as const;
export const pdf = (bytes = "%PDF") => ({ type: "document", file: saved(bytes), name: "plan.pdf", pages: 1 }) as const;
export const base64 = (bytes: string) => Buffer.from(bytes).toString("base64");

export const ask = (model: Model, changes: Partial<ModelRequest> = {}, options = {}) =>
  model.complete(
    {
      system: "Be brief.",
      tools: [{ name: "read", description: "Reads a file.", inputSchema: { type: "object", properties: {} } }],
      messages: [user(text("Hello"))],
      maxTokens: 1000,
      promptTokens: 50,
      mediaFolder,
      ...changes,
    },
    { signal, ...options },
  );

/** The error that a call ends in. */
export const failure = (pending: Promise<unknown>) =>
  pending.then(
    () => Promise.reject(new Error("It did not fail.")),
    (error) => error,
  );

export const never = () => new Promise<never>(() => {});
