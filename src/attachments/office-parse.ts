// Runs in a subprocess: the parsers compute without pausing, and a small file can unpack to gigabytes.
import { readFileSync } from "node:fs";
import { formatFromBytes, initSync, toMarkdownBytes } from "@firecrawl/anydoc-wasm";
import { sum } from "../../common/compute.js";
import { collectGarbage } from "../../common/garbage.js";
import { asidesOf, hasUnreadCharts, isCopyProtected, isEncrypted, partNames } from "./office-parts.js";
import { rewriteEpub } from "./rewrites/epub.js";
import { rewriteOpenDocument } from "./rewrites/open-document.js";
import { rewritePowerPoint } from "./rewrites/powerpoint.js";
import { rewriteWord } from "./rewrites/word.js";

initSync({ module: readFileSync(new URL("anydoc_wasm_bg.wasm", import.meta.resolve("@firecrawl/anydoc-wasm"))) });

const LOCKED = "The document is locked with a password.";
const DAMAGED = "The document is damaged, or cut short.";
/** Office wraps an encrypted file in its old container, as a stream of this name. */
const ENCRYPTED_PACKAGE = Buffer.from("EncryptedPackage", "utf16le");
/** anydoc does not know some of the old workbooks that web sites export. */
const WORKBOOK_STREAM = Buffer.from("Workbook\0", "utf16le");
const LONG_TEXT_CHARACTERS = 20e6;
const PICTURE_PART = /^(\w+\/media|Pictures)\/./;
const SHEET_CHART_PART = /^(xl\/charts|Object \d+)\/./;

type Format = NonNullable<ReturnType<typeof formatFromBytes>>;

const REWRITES: Partial<Record<Format, (zip: Uint8Array) => Uint8Array | undefined>> = {
  docx: rewriteWord,
  pptx: rewritePowerPoint,
  odt: rewriteOpenDocument,
  odp: rewriteOpenDocument,
  epub: rewriteEpub,
};

function explain(error: Error & { code?: string }): never {
  if (error.code === "encrypted" || /password|encrypt/i.test(error.message)) throw new Error(LOCKED);
  const isTooLarge = error.code === "resourceLimit" || error.code === "ERR_STRING_TOO_LONG";
  throw new Error(isTooLarge ? "The document is too large once it is unpacked." : DAMAGED);
}

async function joinSheets(sheets: string[][]): Promise<string> {
  const lines = sheets.flatMap((sheet, at) => (at > 0 ? ["", ...sheet] : sheet));
  // The unpacked XML must be freed first, or the copies of so long a text would pass the memory cap.
  if (sum(lines, ({ length }) => length) > LONG_TEXT_CHARACTERS) await collectGarbage();
  return lines.join("\n");
}

async function convert(bytes: Buffer, format: Format, isZip: boolean): Promise<string> {
  // anydoc reads workbooks too, but drops their formulas and hidden sheets, and refuses one of 5 MB.
  if (format === "ods") return joinSheets((await import("./sheets/ods.js")).odsSheets(bytes));
  if (format === "xlsx") {
    const { excelSheets } = await import("./sheets/excel.js");
    return joinSheets([...excelSheets(bytes, isZip), ...(isZip ? asidesOf(bytes) : []).map((aside) => [aside])]);
  }
  const rewrite = REWRITES[format];
  if (!rewrite) return toMarkdownBytes(bytes, format).trim();
  const zip = rewrite(bytes);
  return zip ? [toMarkdownBytes(zip, format).trim(), ...asidesOf(zip)].filter(Boolean).join("\n\n") : "";
}

function chartNote(bytes: Buffer, format: Format, parts: string[]): string | false {
  if (format === "xlsx" || format === "ods") {
    return parts.some((name) => SHEET_CHART_PART.test(name)) && "Its charts are not shown.";
  }
  return parts.length > 0 && hasUnreadCharts(bytes) && "Some of its charts are not shown.";
}

export default async function parse(bytes: Buffer): Promise<{ text: string; note?: string }> {
  const parts = bytes.toString("latin1", 0, 2) === "PK" ? partNames(bytes) : [];
  if (!parts) throw new Error("It is a document or a ZIP archive that is damaged, or cut short.");
  if (parts.length === 0 ? bytes.includes(ENCRYPTED_PACKAGE) : isEncrypted(bytes)) throw new Error(LOCKED);
  if (parts.length > 0 && isCopyProtected(bytes)) throw new Error("The book is copy-protected (DRM).");
  const format = formatFromBytes(bytes) ?? (bytes.includes(WORKBOOK_STREAM) ? "xlsx" : undefined);
  if (!format && parts.length > 0) throw new Error("It is a ZIP archive, or a document in a format that is not known.");
  if (!format) throw new Error("It is a binary file in a format that is not known, or a damaged document.");

  const text = await convert(bytes, format, parts.length > 0).catch(explain);
  const hasPictures = parts.some((name) => PICTURE_PART.test(name));
  if (!text)
    throw new Error(`The document holds no text.${hasPictures ? " Send its pictures singly, or as a PDF." : ""}`);
  const notes = [
    hasPictures && "The document's pictures are not shown.",
    chartNote(bytes, format, parts),
    // Only the newer formats list what they hold.
    parts.length === 0 &&
      "In this older format, pictures, comments, headers, footers and symbols may be missing, and 10² may read as 102.",
    format === "rtf" && !/\}[\s\0]*$/.test(bytes.subarray(-512).toString("latin1")) && "The file is cut short.",
    ["ppt", "pptx", "odp"].includes(format) && /^> /m.test(text) && "Lines that start with > are speaker notes.",
  ];
  return { text, note: notes.filter(Boolean).join(" ") || undefined };
}
