import { counted } from "../../common/format.js";
import type { ImagePart } from "../context/messages.js";
import { type Content, MEGABYTE, parser, type StoreMedia, UnreadableError } from "./files.js";
import type parse from "./pdf-parse.js";
import type { PdfFacts } from "./pdf-parse.js";

/** A larger PDF is not sent to the provider as a document. Only its text is. */
const MAX_DOCUMENT_PAGES = 100;
const MAX_DOCUMENT_BYTES = 10 * MEGABYTE;
/** A longer PDF is refused. */
const MAX_PAGES = 1000;
/** Of a scan that cannot be sent as a document, this many pages are shown as pictures. */
const MAX_DRAWN_PAGES = 5;

export type PdfOptions = {
  name?: string;
  store: StoreMedia;
  /** The most pages that the model can look at. It is unset for a model that takes no PDF. */
  maxPdfPages?: number;
  seesPictures?: boolean;
  /** For a search, whatever the model can look at. */
  textOnly?: boolean;
  signal: AbortSignal;
};

const parsePdf = parser<typeof parse>(new URL("./pdf-parse.js", import.meta.url), "Reading the PDF");

function whyNoDocument({ encrypted, pages }: PdfFacts, size: number, maxPages?: number): string | undefined {
  if (maxPages === undefined) return "This chat's model cannot look at PDFs.";
  if (encrypted) return "The PDF is encrypted.";
  const most = Math.min(maxPages, MAX_DOCUMENT_PAGES);
  if (pages > most) return `The PDF has ${counted(pages, "page")}, and there is room to look at ${most}.`;
  if (size > MAX_DOCUMENT_BYTES) return `The PDF is larger than ${MAX_DOCUMENT_BYTES / MEGABYTE} MB.`;
  return undefined;
}

/** The pages without text that are worth drawing: none, unless they are at least half of the file. */
function scannedPages(texts: string[], { seesPictures, maxPdfPages = MAX_DRAWN_PAGES }: PdfOptions): number[] {
  const blank = texts.flatMap((text, index) => (text ? [] : index));
  if (!seesPictures || blank.length * 2 < texts.length) return [];
  return blank.slice(0, Math.max(1, Math.min(MAX_DRAWN_PAGES, maxPdfPages)));
}

async function drawPages(bytes: Buffer, draw: number[], { store, signal }: PdfOptions): Promise<ImagePart[]> {
  const pictures = draw.length > 0 ? (await parsePdf({ bytes, draw }, signal)).pictures : [];
  const parts: ImagePart[] = [];
  for (const { data, width, height } of pictures) {
    parts.push({ type: "image", file: await store(data, "jpeg"), mediaType: "image/jpeg", width, height });
  }
  return parts;
}

/** The PDF itself if the model can look at it. Otherwise its text, and pictures of a scan's first pages. */
export async function readPdf(bytes: Buffer, options: PdfOptions): Promise<Content> {
  const { name = "download", store, maxPdfPages, textOnly, signal } = options;
  const facts = await parsePdf({ bytes, checkUpToPages: MAX_DOCUMENT_PAGES }, signal);
  const { pages } = facts;
  if (pages > MAX_PAGES) throw new UnreadableError(`The PDF has ${pages} pages, and the limit is ${MAX_PAGES}.`);
  const obstacle = textOnly ? "Only text is searched." : whyNoDocument(facts, bytes.length, maxPdfPages);
  if (!obstacle) return { text: "", media: [{ type: "document", file: await store(bytes, "pdf"), name, pages }] };

  // Extracting the text takes far longer than opening the file, so it is done only now.
  const { texts } = await parsePdf({ bytes, withText: true }, signal);
  const drawn = textOnly ? [] : scannedPages(texts, options);
  if (!texts.some(Boolean) && drawn.length === 0) {
    throw new UnreadableError(`It holds no text, so it may be a scan. ${obstacle}`);
  }
  const withoutText = (index: number) =>
    drawn.includes(index)
      ? `[Page ${index + 1} is given as a picture.]`
      : `[Page ${index + 1} has no text. If it is a scan, send it singly.]`;
  const numbered = (text: string, index: number) => (pages > 1 ? `[Page ${index + 1}]\n${text}` : text);
  return {
    text: texts.map((text, index) => (text ? numbered(text, index) : withoutText(index))).join("\n\n"),
    media: await drawPages(bytes, drawn, options),
    note: drawn.length > 0 ? obstacle : `The PDF's text only, without its pictures. ${obstacle}`,
  };
}
