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

/** `maxPdfPages` is the most pages that the model can look at. It is unset for a model that takes no PDF. */
export type PdfOptions = { name?: string; store: StoreMedia; maxPdfPages?: number; signal: AbortSignal };
/** If the model cannot look at the pages, it gets their text, which is "" for a scan. `obstacle` says why. */
type Pdf = DocumentPart | { type: "text"; text: string; obstacle: string };

const oneAtATime = pLimit(1);

function read(bytes: Buffer, withText: boolean, signal: AbortSignal): Promise<PdfFacts> {
  const input = { bytes, withText, checkUpToPages: MAX_DOCUMENT_PAGES };
  const job = () => inSubprocess<typeof parse>(PARSE, input, { what: "Reading the PDF", signal });
  return oneAtATime(job).catch(asUnreadable(signal));
}

function whyNoDocument({ encrypted, pages }: PdfFacts, size: number, maxPages?: number): string | undefined {
  if (maxPages === undefined) return "This chat's model cannot look at PDFs.";
  if (encrypted) return "The PDF is encrypted.";
  const most = Math.min(maxPages, MAX_DOCUMENT_PAGES);
  if (pages > most) return `The PDF has ${counted(pages, "page")}, and there is room to look at ${most}.`;
  if (size > MAX_DOCUMENT_BYTES) return `The PDF is larger than ${MAX_DOCUMENT_BYTES / MEGABYTE} MB.`;
  return undefined;
}

export async function importPdf(bytes: Buffer, options: PdfOptions): Promise<Pdf> {
  const { name = "download", store, maxPdfPages, signal } = options;
  const facts = await read(bytes, false, signal);
  const { pages } = facts;
  if (pages > MAX_PAGES) throw new UnreadableError(`The PDF has ${pages} pages, and the limit is ${MAX_PAGES}.`);
  const obstacle = whyNoDocument(facts, bytes.length, maxPdfPages);
  if (obstacle === undefined) return { type: "document", file: await store(bytes, "pdf"), name, pages };
  // Extracting the text takes far longer than opening the file, so it is done only now.
  const texts = (await read(bytes, true, signal)).texts.map((text) => text.trim());
  const shown = texts.map((text, at) => text || `[Page ${at + 1} has no text. If it is a scan, send it singly.]`);
  return { type: "text", text: texts.some(Boolean) ? shown.join("\n\n") : "", obstacle };
}
