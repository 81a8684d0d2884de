import pLimit from "p-limit";
import { inThread } from "../common/thread.js";
import type { DocumentPart } from "../model/port.js";
import { UnreadableError } from "./errors.js";
import { MEGABYTE, storeMedia } from "./files.js";
import type parse from "./pdf-thread.js";
import type { PdfFacts, PdfOutcome } from "./pdf-thread.js";

/** What a provider is sent as a PDF. */
const MAX_DOCUMENT_PAGES = 100;
const MAX_DOCUMENT_BYTES = 10 * MEGABYTE;
/** What text is taken from. */
const MAX_PAGES = 1000;
const MAX_MEMORY_BYTES = 512 * MEGABYTE;
const FAILURES = { locked: "The PDF is locked with a password.", damaged: "The PDF is damaged." };

type Pdf = { bytes: Buffer; pages: number; encrypted: boolean };

const inTurn = pLimit(1);

async function readWatched(bytes: Buffer, withText: boolean, signal?: AbortSignal): Promise<PdfOutcome> {
  // A thread's heap limit does not cover buffers, which is where a small PDF can unpack to gigabytes.
  const swollen = new AbortController();
  const ceiling = process.memoryUsage.rss() + MAX_MEMORY_BYTES;
  const watch = setInterval(() => process.memoryUsage.rss() > ceiling && swollen.abort(), 50);
  try {
    const module = new URL("./pdf-thread.js", import.meta.url);
    const input = { bytes, withText, checkUpToPages: MAX_DOCUMENT_PAGES };
    const limits = { what: "The PDF", signal: signal ? AbortSignal.any([signal, swollen.signal]) : swollen.signal };
    return await inThread<typeof parse>(module, input, limits);
  } catch (cause) {
    throw new UnreadableError("The PDF takes too much time or memory to read.", { cause });
  } finally {
    clearInterval(watch);
  }
}

async function read(bytes: Buffer, withText: boolean, signal?: AbortSignal): Promise<PdfFacts> {
  const outcome = await inTurn(() => readWatched(bytes, withText, signal));
  if ("failure" in outcome) throw new UnreadableError(FAILURES[outcome.failure]);
  return outcome;
}

export async function openPdf(bytes: Buffer, signal?: AbortSignal): Promise<Pdf> {
  const { pages, encrypted } = await read(bytes, false, signal);
  if (pages > MAX_PAGES) throw new UnreadableError(`The PDF has ${pages} pages, and the limit is ${MAX_PAGES}.`);
  return { bytes, pages, encrypted };
}

/** Takes far longer than opening it. */
export const pdfText = async ({ bytes }: Pdf, signal: AbortSignal): Promise<string> =>
  (await read(bytes, true, signal)).text;

/** Why a provider would refuse this PDF, if it would. */
export function whyNoDocument({ encrypted, pages, bytes }: Pdf): string | undefined {
  if (encrypted) return "The PDF is encrypted.";
  if (pages > MAX_DOCUMENT_PAGES) return `The PDF has ${pages} pages, and the limit is ${MAX_DOCUMENT_PAGES}.`;
  if (bytes.length > MAX_DOCUMENT_BYTES) return `The PDF is larger than ${MAX_DOCUMENT_BYTES / MEGABYTE} MB.`;
  return undefined;
}

export async function storeDocument(pdf: Pdf, name: string, mediaFolder: string): Promise<DocumentPart> {
  return { type: "document", file: await storeMedia(mediaFolder, pdf.bytes, "pdf"), name, pages: pdf.pages };
}
