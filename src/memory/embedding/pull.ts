// Installs the embedding model from its publisher. The model's folder appears whole, or not at all.
import { createHash } from "node:crypto";
import { rmSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import bytes from "bytes";
import { sum } from "../../../common/compute.js";
import { HOUR_MS, MINUTE_MS } from "../../../common/dates.js";
import { proxyProblem, SetupError } from "../../../common/errors.js";
import { freeBytes, namesIn } from "../../../common/files.js";
import { inSubprocess } from "../../../common/subprocess.js";
import type convert from "./convert.js";
import { EMBEDDING_MODEL, isInstalled, type ModelSource, modelFolder, type PublishedModel } from "./model.js";

const CONVERT = new URL("./convert.js", import.meta.url);
const DRAFT_PREFIX = ".download-";
const MAX_DRAFT_AGE_MS = 4 * HOUR_MS;
/** For the download and what is made of it, with room to spare for the chats. */
const ROOM_FACTOR = 2;

export const downloadBytes = ({ files } = EMBEDDING_MODEL): number => sum(Object.values(files), (file) => file.bytes);

async function download(
  url: string,
  path: string,
  expected: { bytes: number; sha256: string },
  signal: AbortSignal,
): Promise<void> {
  const { host } = new URL(url);
  // Without a time limit, `fetch` gives up on a connection that has gone silent, and never on one that is only slow.
  const response = await fetch(url, { signal }).catch((cause: unknown) => {
    throw new SetupError(proxyProblem(cause) ?? `${host} cannot be reached.`, { cause });
  });
  const { ok, status, body } = response;
  if (!ok || !body) throw new SetupError(`${host} answered with status ${status}.`);
  const hash = createHash("sha256");
  let received = 0;
  async function* hashed(chunks: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
    try {
      for await (const chunk of chunks) {
        hash.update(chunk);
        received += chunk.length;
        if (received > expected.bytes) return;
        yield chunk;
      }
    } catch (cause) {
      throw new SetupError(`The download from ${host} broke off.`, { cause });
    }
  }
  await writeFile(path, hashed(body));
  if (hash.digest("hex") !== expected.sha256) throw new SetupError(`${host} sent a file with the wrong checksum.`);
}

/** What a process that was killed has left. */
async function removeDrafts(models: string, olderThanMs: number): Promise<void> {
  for (const name of (await namesIn(models)).filter((name) => name.startsWith(DRAFT_PREFIX))) {
    const found = await stat(join(models, name)).catch(() => undefined);
    if (found && Date.now() - found.mtimeMs >= olderThanMs)
      await rm(join(models, name), { recursive: true, force: true, maxRetries: 3 });
  }
}

/** Safe to run in several processes at once. */
export async function pullModel(
  source: ModelSource & { signal?: AbortSignal },
  model: PublishedModel = EMBEDDING_MODEL,
): Promise<void> {
  const { models, endpoint, isOffline, signal = new AbortController().signal } = source;
  const folder = modelFolder(models, model);
  if (isInstalled(folder)) return;
  if (isOffline) throw new SetupError("HF_HUB_OFFLINE is set, so nothing is downloaded.");
  await mkdir(models, { recursive: true, mode: 0o700 });
  // A younger draft may be another process's.
  await removeDrafts(models, MAX_DRAFT_AGE_MS);
  const needed = downloadBytes(model) * ROOM_FACTOR;
  if ((await freeBytes(models)) < needed) throw new SetupError(`The model needs ${bytes(needed)} free in ${models}.`);

  const draft = await mkdtemp(join(models, DRAFT_PREFIX));
  const removeDraft = () => rmSync(draft, { recursive: true, force: true });
  process.once("exit", removeDraft);
  try {
    for (const [name, file] of Object.entries(model.files))
      await download(
        `${endpoint}/${model.repository}/resolve/${model.revision}/${name}`,
        join(draft, name),
        file,
        signal,
      );
    const converted = join(draft, "converted");
    await mkdir(converted);
    const options = { what: "Converting the model", signal, ms: 10 * MINUTE_MS };
    await inSubprocess<typeof convert>(CONVERT, { from: draft, to: converted }, options);
    if (!isInstalled(folder)) await rm(folder, { recursive: true, force: true });
    await rename(converted, folder);
    // No later pull will come to remove them, and no other process needs its own any more.
    await removeDrafts(models, Number.NEGATIVE_INFINITY);
  } catch (error) {
    if (!isInstalled(folder)) throw error;
  } finally {
    process.off("exit", removeDraft);
    removeDraft();
  }
}
