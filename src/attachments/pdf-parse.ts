// Runs in a subprocess: PDFium computes without pausing, and a small file can unpack to gigabytes.
import { readFileSync } from "node:fs";
import { init } from "@embedpdf/pdfium";

const PASSWORD_ERROR = 4;
const FORM_FIELD = 20;
/** The kinds of annotation whose text only repeats another's: a link and a pop-up. */
const NO_REMARK = [2, 16];
const RENDERED_SIDE = 1568;
/** Draws annotations, and orders each pixel's bytes as red, green, blue. */
const RENDER_FLAGS = 0x01 | 0x10;

const wasmBinary = readFileSync(new URL(import.meta.resolve("@embedpdf/pdfium/pdfium.wasm")));
const pdfium = await init({ wasmBinary: new Uint8Array(wasmBinary).buffer });
pdfium.PDFiumExt_Init();
const { malloc, free } = pdfium.pdfium.wasmExports;
/** Room for a number that PDFium insists on returning. */
const unused = malloc(8);

/** A view of PDFium's memory, which is valid until its next allocation. */
function memoryAt(address: number, length: number): Buffer {
  const { HEAPU8 } = pdfium.pdfium as unknown as { HEAPU8: Uint8Array };
  return Buffer.from(HEAPU8.buffer, address, length);
}

function damaged(): never {
  throw new Error("The PDF is damaged.");
}

function withPage<Result>(pdf: number, index: number, use: (page: number) => Result): Result {
  const page = pdfium.FPDF_LoadPage(pdf, index) || damaged();
  try {
    return use(page);
  } finally {
    pdfium.FPDF_ClosePage(page);
  }
}

function textOfPage(page: number): string {
  const text = pdfium.FPDFText_LoadPage(page) || damaged();
  const length = pdfium.FPDFText_CountChars(text);
  const buffer = malloc((length + 1) * 2);
  const written = Math.max(0, pdfium.FPDFText_GetText(text, 0, length, buffer) - 1);
  const result = memoryAt(buffer, written * 2).toString("utf16le");
  free(buffer);
  pdfium.FPDFText_ClosePage(text);
  // PDFium writes U+FFFE for the hyphen that ends a line.
  return result.replaceAll("\r\n", "\n").replaceAll("\ufffe", "-\n").toWellFormed().trim();
}

/** PDFium gives a string's size in bytes, and writes it if there is room. */
function stringFrom(write: (buffer: number, size: number) => number): string {
  const size = write(0, 0);
  if (size <= 2) return "";
  const buffer = malloc(size);
  write(buffer, size);
  const text = memoryAt(buffer, size - 2).toString("utf16le");
  free(buffer);
  return text.toWellFormed();
}

/** What was typed into a form, or written as a comment. Neither is part of a page's own text. */
function remarkOf(form: number, annotation: number): string {
  const kind = pdfium.FPDFAnnot_GetSubtype(annotation);
  if (NO_REMARK.includes(kind)) return "";
  if (kind !== FORM_FIELD) {
    const comment = stringFrom((...to) => pdfium.FPDFAnnot_GetStringValue(annotation, "Contents", ...to));
    return comment && `[Comment: ${comment}]`;
  }
  const name = stringFrom((...to) => pdfium.FPDFAnnot_GetFormFieldName(form, annotation, ...to));
  const value = stringFrom((...to) => pdfium.FPDFAnnot_GetFormFieldValue(form, annotation, ...to));
  return value && `[Field ${name}: ${value}]`;
}

function textsOf(pdf: number, indexes: number[]): string[] {
  const formInfo = pdfium.PDFiumExt_OpenFormFillInfo();
  const form = pdfium.PDFiumExt_InitFormFillEnvironment(pdf, formInfo);
  function withRemarks(page: number): string {
    const remarks = Array.from({ length: pdfium.FPDFPage_GetAnnotCount(page) }, (_, at) => {
      const annotation = pdfium.FPDFPage_GetAnnot(page, at);
      const remark = remarkOf(form, annotation);
      pdfium.FPDFPage_CloseAnnot(annotation);
      return remark;
    });
    return [textOfPage(page), ...new Set(remarks)].filter(Boolean).join("\n");
  }
  try {
    return indexes.map((index) => withPage(pdf, index, withRemarks));
  } finally {
    pdfium.PDFiumExt_ExitFormFillEnvironment(form);
    pdfium.PDFiumExt_CloseFormFillInfo(formInfo);
  }
}

function render(page: number) {
  const [across, down] = [pdfium.FPDF_GetPageWidthF(page), pdfium.FPDF_GetPageHeightF(page)];
  const scale = RENDERED_SIDE / Math.max(across, down);
  const [width, height] = [Math.max(1, Math.round(across * scale)), Math.max(1, Math.round(down * scale))];
  const bitmap = pdfium.FPDFBitmap_Create(width, height, 1) || damaged();
  pdfium.FPDFBitmap_FillRect(bitmap, 0, 0, width, height, 0xffff_ffff);
  pdfium.FPDF_RenderPageBitmap(bitmap, page, 0, 0, width, height, 0, RENDER_FLAGS);
  const pixels = Buffer.from(memoryAt(pdfium.FPDFBitmap_GetBuffer(bitmap), width * height * 4));
  pdfium.FPDFBitmap_Destroy(bitmap);
  return { pixels, width, height };
}

async function pictureOf(pdf: number, index: number): Promise<PagePicture> {
  const { default: sharp } = await import("sharp");
  const { pixels, width, height } = withPage(pdf, index, render);
  const data = await sharp(pixels, { raw: { width, height, channels: 4 } })
    .jpeg({ quality: 82 })
    .toBuffer();
  return { data, width, height };
}

type PagePicture = { data: Buffer; width: number; height: number };
export type PdfFacts = { pages: number; encrypted: boolean; texts: string[]; pictures: PagePicture[] };
/** `draw` lists the pages, from 0, to give as pictures. */
export type PdfRequest = { checkUpToPages?: number; withText?: boolean; draw?: number[] };

export default async function parse(input: PdfRequest & { bytes: Uint8Array }): Promise<PdfFacts> {
  const { bytes, checkUpToPages = 0, withText, draw = [] } = input;
  const file = malloc(bytes.length);
  memoryAt(file, bytes.length).set(bytes);
  const pdf = pdfium.FPDF_LoadMemDocument(file, bytes.length, "");
  try {
    if (!pdf && pdfium.FPDF_GetLastError() === PASSWORD_ERROR) throw new Error("The PDF is locked with a password.");
    const pages = pdfium.FPDF_GetPageCount(pdf) || damaged();
    const indexes = Array.from({ length: withText || pages <= checkUpToPages ? pages : 0 }, (_, index) => index);
    const texts = withText ? textsOf(pdf, indexes) : [];
    // A PDF that may be sent to a provider unchanged is checked for missing pages. This parses none of them.
    if (indexes.some((index) => !pdfium.FPDF_GetPageSizeByIndex(pdf, index, unused, unused))) damaged();
    const pictures: PagePicture[] = [];
    for (const index of draw) pictures.push(await pictureOf(pdf, index));
    return { pages, encrypted: pdfium.FPDF_GetSecurityHandlerRevision(pdf) !== -1, texts, pictures };
  } finally {
    pdfium.FPDF_CloseDocument(pdf);
    free(file);
  }
}
