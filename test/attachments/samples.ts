import { createHash, randomBytes } from "node:crypto";
import { constants, deflateRawSync, deflateSync } from "node:zlib";
import { strToU8, zipSync } from "fflate";
import sharp from "sharp";

export const plain = (width: number, height: number) =>
  sharp({ create: { width, height, channels: 3, background: "teal" } });

export const noise = (width: number, height: number) =>
  sharp(randomBytes(width * height * 3), { raw: { width, height, channels: 3 } });

const PADDING = Buffer.from("28bf4e5e4e758a4164004e56fffa01082e2e00b6d0683e802f0ca9fe6453697a", "hex");
const md5 = (...parts: Buffer[]) => createHash("md5").update(Buffer.concat(parts)).digest();

/** OpenSSL no longer offers it. */
function rc4(key: Buffer, data: Buffer) {
  const box = Array.from({ length: 256 }, (_, index) => index);
  let j = 0;
  const swap = (i: number, more: number) => {
    j = (j + box[i] + more) % 256;
    [box[i], box[j]] = [box[j], box[i]];
    return box[(box[i] + box[j]) % 256];
  };
  for (let i = 0; i < 256; i++) swap(i, key[i % key.length]);
  j = 0;
  return Buffer.from(data.map((byte, index) => byte ^ swap((index + 1) % 256, 0)));
}

/** One page, whose content is this many megabytes of spaces. */
export function inflatingPdf(megabytes: number): Buffer {
  const block = deflateRawSync(Buffer.alloc(2 ** 20, " "), { finishFlush: constants.Z_FULL_FLUSH });
  return pdf([Buffer.concat([Buffer.from([0x78, 0x9c]), ...Array(megabytes).fill(block), deflateRawSync("")])]);
}

/** A page for each text, or deflated content. With an empty `password` it is encrypted, but opens for everyone. */
export function pdf(texts: (string | Buffer)[], password?: string, font = "/Subtype/Type1/BaseFont/Helvetica"): Buffer {
  const [owner, id] = [Buffer.alloc(32, 7), Buffer.alloc(16, 9)];
  const padded = Buffer.concat([Buffer.from(password ?? ""), PADDING]).subarray(0, 32);
  const key = md5(padded, owner, Buffer.from("fcffffff", "hex"), id).subarray(0, 5);
  const seal = (number: number, data: Buffer) =>
    password === undefined ? data : rc4(md5(key, Buffer.from([number, 0, 0, 0, 0])).subarray(0, 10), data);
  const kids = texts.map((_, index) => `${5 + index * 2} 0 R`).join(" ");
  const objects = [
    "<</Type/Catalog/Pages 2 0 R>>",
    `<</Type/Pages/Count ${texts.length}/Kids[${kids}]/MediaBox[0 0 600 800]/Resources<</Font<</F 3 0 R>>>>>>`,
    `<</Type/Font${font}>>`,
    `<</Filter/Standard/V 1/R 2/P -4/O<${owner.toString("hex")}>/U<${rc4(key, PADDING).toString("hex")}>>>`,
    ...texts.flatMap((text, index) => {
      const content = typeof text === "string" ? deflateSync(`BT /F 12 Tf 20 700 Td (${text}) Tj ET`) : text;
      const stream = seal(6 + index * 2, content).toString("latin1");
      return [
        `<</Type/Page/Parent 2 0 R/Contents ${6 + index * 2} 0 R>>`,
        `<</Filter/FlateDecode/Length ${stream.length}>>stream\n${stream}\nendstream`,
      ];
    }),
  ];
  let body = "%PDF-1.4\n";
  let table = `xref\n0 ${objects.length + 1}\n0000000000 65535 f \n`;
  for (const [index, object] of objects.entries()) {
    table += `${String(body.length).padStart(10, "0")} 00000 n \n`;
    body += `${index + 1} 0 obj\n${object}\nendobj\n`;
  }
  const lock = password === undefined ? "" : `/Encrypt 4 0 R/ID[${`<${id.toString("hex")}>`.repeat(2)}]`;
  const trailer = `trailer\n<</Size ${objects.length + 1}/Root 1 0 R${lock}>>\nstartxref\n${body.length}\n%%EOF\n`;
  return Buffer.from(body + table + trailer, "latin1");
}

export const zip = (parts: Record<string, string>): Buffer =>
  Buffer.from(zipSync(Object.fromEntries(Object.entries(parts).map(([name, text]) => [name, strToU8(text)]))));

export const OOXML = "http://schemas.openxmlformats.org";
export const RELATIONSHIP = `${OOXML}/officeDocument/2006/relationships`;

/** Each target is keyed by its type, and has the id `r` followed by its place. */
export const relationships = (targets: [type: string, target: string][]): string =>
  `<Relationships xmlns="${OOXML}/package/2006/relationships">${targets
    .map(([type, target], at) => `<Relationship Id="r${at}" Type="${RELATIONSHIP}/${type}" Target="${target}"/>`)
    .join("")}</Relationships>`;

export const wordPart = (tag: string, body: string): string =>
  `<w:${tag} xmlns:w="${OOXML}/wordprocessingml/2006/main">${body}</w:${tag}>`;

export const docx = (body: string, more: Record<string, string> = {}): Buffer =>
  zip({
    "_rels/.rels": relationships([["officeDocument", "word/document.xml"]]),
    "word/document.xml": wordPart("document", `<w:body>${body}</w:body>`),
    ...more,
  });

/** 100 by 80 pixels in four tiles of 64, to be turned right. Its quarters are red and green, above blue and white. */
export const TILED_HEIC = Buffer.from(
  `AAAAHGZ0eXBoZWljAAAAAG1pZjFoZWljbWlhZgAAApxtZXRhAAAAAAAAACFoZGxyAAAAAAAAAABwaWN0AAAAAAAAAAAAAAAAAAAAABBpZGF0AAABAQBk
AFAAAACIaWxvYwEAAABEQAAGAAEAAQAAAAAAAAABAAAAAAAAAAgAAgAAAAAAAALAAAEAAAAAAAAAZgADAAAAAAAAAyYAAQAAAAAAAAAsAAQAAAAAAAAD
UgABAAAAAAAAAD0ABQAAAAAAAAOPAAEAAAAAAAAAEwAGAAAAAAAAA6IAAQAAAAAAAAAkAAAAjGlpbmYAAAAAAAYAAAAVaW5mZQIAAAAAAQAAZ3JpZAAA
AAAVaW5mZQIAAAEAAgAAaHZjMQAAAAAVaW5mZQIAAAEAAwAAaHZjMQAAAAAVaW5mZQIAAAEABAAAaHZjMQAAAAAVaW5mZQIAAAEABQAAaHZjMQAAAAAV
aW5mZQIAAAEABgAARXhpZgAAAAAOcGl0bQAAAAAAAQAAAQ9pcHJwAAAA1GlwY28AAAAUaXNwZQAAAAAAAABkAAAAUAAAAHhodmNDAQNwAAAAkAAAAAAA
HvAA/P34+AAADwNgAAEAGEABDAH//wNwAAADAJAAAAMAAAMAHroCQGEAAQArQgEBA3AAAAMAkAAAAwAAAwAeoCCBBZbqSSmubgIaDAgAAAMAyAAAAwAI
QGIAAQAHRAHBcrAiQAAAABNjb2xybmNseAABAA0ABoAAAAAUaXNwZQAAAAAAAABAAAAAQAAAABBwaXhpAAAAAAMICAgAAAAJaXJvdAMAAAAzaXBtYQAA
AAAAAAAFAAEEAYUDhgACBIIDBAUAAwSCAwQFAAQEggMEBQAFBIIDBAUAAAAuaXJlZgAAAAAAAAAUZGltZwABAAQAAgADAAQABQAAAA5jZHNjAAYAAQAB
AAABDm1kYXQAAABiKAGvWKMh4wfjMVMkv//nO7//Kj0h9iV6hAG59GPsWQcHRhJDsotfDvdl5vMNp2niSguanWSOWU7TrdNAP8B2tXun68hajQP5MYnf
55vAcKAFcI6U8fKxSN2OY08fOqlajWAAAAAoKAGvWM1y4dJL4vyG7//lE///Rm6/LogayUoYLqy7fTty1tTTkkno5gAAADkoAa9YCrpwwYzFTJL//8zA
+R+x2n/yOMtAjU/aN2ykNiuri6tV/7pnyN8c+Wl6Dq3FVmXNvaQDWLYAAAAPKAGvWPiBkl8X+t0LgPo8AAAABkV4aWYAAE1NACoAAAAIAAEBEgADAAAA
AQAGAAAAAAAA`,
  "base64",
);
