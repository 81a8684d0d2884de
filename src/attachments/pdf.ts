import pLimit from "p-limit";
import { counted } from "../../common/format.js";
import { inSubprocess } from "../../common/subprocess.js";
import type { DocumentPart } from "../context/messages.js";
import { asUnreadable, MEGABYTE, type StoreMedia, UnreadableError } from "./files.js";
import type parse from "./pdf-parse.js";
import type { PdfFacts } from "./pdf-parse.js";

/** A larger PDF is not sent to the provider as a document. Only its text is. */
const MAX_DOCUMENT_PAGES = 100;
const MAX_DOCUMENT_BYTES = 10 * MEGABYTE;
/** A longer PDF is refused. */
const MAX_PAGES = 1000;
const PARSE = new URL("./pdf-parse.js", import.meta.url);
const FAILURES = { locked: "The PDF is locked with a password.", damaged: "The PDF is damaged." };

type Pdf = { bytes: Buffer; pages: number; encrypted: boolean };

const oneAtATime = pLimit(1);

async function read(bytes: Buffer, withText: boolean, signal: AbortSignal): Promise<PdfFacts> {
  const input = { bytes, withText, checkUpToPages: MAX_DOCUMENT_PAGES };
  const outcome = await oneAtATime(() =>
    inSubprocess<typeof parse>(PARSE, input, { what: "Reading the PDF", signal }),
  ).catch(asUnreadable(signal));
  if ("failure" in outcome) throw new UnreadableError(FAILURES[outcome.failure]);
  return outcome;
}

export async function openPdf(bytes: Buffer, signal: AbortSignal): Promise<Pdf> {
  const { pages, encrypted } = await read(bytes, false, signal);
  if (pages > MAX_PAGES) throw new UnreadableError(`The PDF has ${pages} pages, and the limit is ${MAX_PAGES}.`);
  return { bytes, pages, encrypted };
}

/** The PDF's text, or "" if it has none. This takes far longer than opening the file. */
export async function pdfText({ bytes }: Pdf, signal: AbortSignal): Promise<string> {
  const texts = (await read(bytes, true, signal)).texts.map((text) => text.trim());
  if (!texts.some(Boolean)) return "";
  return texts.map((text, at) => text || `[Page ${at + 1} has no text. If it is a scan, send it singly.]`).join("\n\n");
}

/** Why the model cannot look at this PDF's pages, if it cannot. `maxPages` is unset for a model that takes no PDF. */
export function whyNoDocument({ encrypted, pages, bytes }: Pdf, maxPages: number | undefined): string | undefined {
  if (maxPages === undefined) return "This chat's model cannot look at PDFs.";
  if (encrypted) return "The PDF is encrypted.";
  const most = Math.min(maxPages, MAX_DOCUMENT_PAGES);
  if (pages > most) return `The PDF has ${counted(pages, "page")}, and there is room to look at ${most}.`;
  if (bytes.length > MAX_DOCUMENT_BYTES) return `The PDF is larger than ${MAX_DOCUMENT_BYTES / MEGABYTE} MB.`;
  return undefined;
}

export async function storeDocument(pdf: Pdf, name: string, store: StoreMedia): Promise<DocumentPart> {
  return { type: "document", file: await store(pdf.bytes, "pdf"), name, pages: pdf.pages };
}
