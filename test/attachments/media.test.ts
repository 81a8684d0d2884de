import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { deflateSync } from "node:zlib";
import sharp from "sharp";
import { expect, test } from "vitest";
import { partsOf, readContent } from "../../src/attachments/content.js";
import { storeIn } from "../../src/attachments/files.js";
import { formatOf } from "../../src/attachments/formats.js";
import { tempFolder } from "../support/folder.js";
import { inflatingPdf, noise, pdf, plain, TILED_HEIC } from "./samples.js";

const importInto = (bytes, folder, more = {}) =>
  readContent(bytes, {
    store: storeIn(folder),
    maxPdfPages: 500,
    name: "upload.bin",
    signal: new AbortController().signal,
    ...more,
  }).then(partsOf);

async function imported(content) {
  const folder = tempFolder();
  const [part] = await importInto(Buffer.from(content), folder);
  return { part, stored: readFileSync(join(folder, part.file)) };
}

test("a picture of over 7 MB is shrunk to what every provider takes", async () => {
  const original = await noise(1700, 1600).png({ compressionLevel: 0 }).toBuffer();
  expect(original.length).toBeGreaterThan(7e6);
  const { part, stored } = await imported(original);
  expect(part).toMatchObject({ type: "image", mediaType: "image/jpeg", width: 1568, height: 1476 });
  expect(await sharp(stored).metadata()).toMatchObject({ format: "jpeg", width: 1568, height: 1476 });
  expect(stored.toString("base64").length).toBeLessThan(3.5e6);
});

test.each([
  [40, 30, 40, 30],
  [1080, 2800, 720, 1867],
  [600, 4000, 300, 2000],
  [4000, 1, 2000, 1],
])("a picture of %i by %i becomes %i by %i", async (givenWidth, givenHeight, width, height) => {
  const { part } = await imported(await plain(givenWidth, givenHeight).png().toBuffer());
  expect(part).toMatchObject({ mediaType: "image/png", width, height });
});

test("a photo taken sideways is turned upright and loses its metadata", async () => {
  const { part, stored } = await imported(await plain(60, 20).withMetadata({ orientation: 6 }).jpeg().toBuffer());
  expect(part).toMatchObject({ width: 20, height: 60 });
  expect((await sharp(stored).metadata()).exif).toBeUndefined();
});

test.each([
  ["WebP with transparency", () => plain(20, 20).ensureAlpha(0.9).webp({ lossless: true })],
  ["GIF", () => plain(20, 20).gif()],
  ["TIFF", () => plain(20, 20).tiff()],
  ["AVIF", () => plain(20, 20).avif({ effort: 0 })],
  ["16-bit PNG", () => plain(20, 20).toColourspace("rgb16").png()],
  ["CMYK JPEG", () => plain(20, 20).toColourspace("cmyk").jpeg()],
])("a %s is known by its content and keeps its colour", async (_, make) => {
  const { part, stored } = await imported(await make().toBuffer());
  expect(["image/png", "image/jpeg"]).toContain(part.mediaType);
  const [red, green, blue] = await sharp(stored).raw().toBuffer();
  expect(Math.max(red, Math.abs(green - 128), Math.abs(blue - 128))).toBeLessThan(40);
});

test("the same picture is stored once", async () => {
  const [folder, picture] = [tempFolder(), await plain(9, 9).png().toBuffer()];
  const first = await importInto(picture, folder);
  expect(await importInto(picture, folder)).toEqual(first);
  expect(readdirSync(folder)).toEqual([first[0].file]);
});

test.each(["jpeg", "png", "webp"])("a %s that is cut short is refused, and nothing is stored", async (format) => {
  const [folder, whole] = [tempFolder(), await noise(200, 200).toFormat(format).toBuffer()];
  await expect(importInto(whole.subarray(0, whole.length / 2), folder)).rejects.toThrow("picture is damaged");
  expect(readdirSync(folder)).toEqual([]);
});

test("a small file that claims a vast size is refused before it is decoded", async () => {
  const bomb = await plain(8, 8).jpeg().toBuffer();
  bomb.writeUInt32BE(0x7530_7530, bomb.indexOf(Buffer.from([0xff, 0xc0])) + 5);
  await expect(imported(bomb)).rejects.toThrow("30000 by 30000 pixels");
});

test("an oversized picture is refused before it is decoded", async () => {
  const padded = Buffer.concat([await plain(8, 8).png().toBuffer()], 60e6);
  await expect(importInto(padded, tempFolder())).rejects.toThrow("larger than 50 MB");
});

test.each([
  "",
  "GIFT IDEAS",
  "ID3 tags",
  "The ftyp box",
  "PK is a key",
  "A PDF starts with %PDF-",
  '<svg xmlns="http://www.w3.org/2000/svg"/>',
])("a file that holds %j is no media", (text) => expect(formatOf(Buffer.from(text))).toBeUndefined());

test("a PDF is stored whole, with its page count", async () => {
  const original = pdf(["one", "two", "three"]);
  const { part, stored } = await imported(original);
  expect(part).toMatchObject({ type: "document", name: "upload.bin", pages: 3 });
  expect(stored).toEqual(original);
});

test.each([
  ["The PDF is damaged.", () => "%PDF-1.4\nnothing more"],
  [
    "The PDF is damaged.",
    () => Buffer.from(pdf(["1", "2", "3"]).toString("latin1").replace("R 7 0 R", "R 0 0 R"), "latin1"),
  ],
  ["The PDF is locked with a password.", () => pdf(["one"], "sesame")],
  ["It holds no text, so it may be a scan. The PDF has 101 pages", () => pdf(Array(101).fill(""))],
])("a PDF that cannot be read is refused: %s", async (reason, make) => {
  await expect(imported(make())).rejects.toThrow(reason);
});

test.each([
  ["The PDF is encrypted.", "", {}],
  ["The PDF has 3 pages, and there is room to look at 2.", undefined, { maxPdfPages: 2 }],
  ["This chat's model cannot look at PDFs.", undefined, { maxPdfPages: undefined }],
])("a PDF gives its text, and names a page without any, when: %s", async (reason, password, options) => {
  const [{ text }] = await importInto(pdf(["one", "", "three"], password), tempFolder(), options);
  expect(text.split(/\n+/)).toEqual([
    expect.stringContaining(reason),
    "[Page 1]",
    "one",
    expect.stringContaining("Page 2 has no text"),
    "[Page 3]",
    "three",
  ]);
});

test("a small PDF that unpacks to 900 MB is given up with the cause, and the next one is read", async () => {
  const read = (bytes) => importInto(bytes, tempFolder(), { maxPdfPages: undefined });
  await expect(read(inflatingPdf(900))).rejects.toThrow("Reading the PDF needs more than 512 MB of memory.");
  expect((await read(pdf(["fine"])))[0].text).toContain("fine");
}, 60_000);

test("a picture of several frames says that only the first is shown", async () => {
  const frames = await Promise.all([1, 2, 3].map(() => noise(8, 8).png().toBuffer()));
  const parts = await importInto(
    await sharp(frames, { join: { animated: true } })
      .gif()
      .toBuffer(),
    tempFolder(),
  );
  expect(parts).toMatchObject([{ text: expect.stringContaining("3 frames") }, { type: "image", height: 8 }]);
});

test("a model that sees pictures but no PDFs is shown a scan's first pages", async () => {
  const folder = tempFolder();
  const page = deflateSync("1 0 0 rg 0 0 600 800 re f");
  const options = { maxPdfPages: undefined, seesPictures: true };
  const [{ text }, ...pictures] = await importInto(pdf(Array(6).fill(page)), folder, options);
  expect(text).toMatch(/Page 5 is given as a picture.*Page 6 has no text/s);
  expect(pictures).toHaveLength(5);
  const [red, green, blue] = await sharp(join(folder, pictures[0].file)).raw().toBuffer();
  expect(Math.max(255 - red, green, blue)).toBeLessThan(10);
});

test("Korean text is read from a PDF that names a standard encoding and embeds no font", async () => {
  const system = "/CIDSystemInfo<</Registry(Adobe)/Ordering(Korea1)/Supplement 1>>";
  const descendant = `<</Type/Font/Subtype/CIDFontType0/BaseFont/HYSMyeongJo-Medium${system}>>`;
  const font = `/Subtype/Type0/BaseFont/HYSMyeongJo-Medium/Encoding/KSC-EUC-H/DescendantFonts[${descendant}]`;
  const korean = pdf([deflateSync("BT /F 12 Tf 20 700 Td <C7D1B1DB> Tj ET")], undefined, font);
  expect((await importInto(korean, tempFolder(), { maxPdfPages: undefined }))[0].text).toContain("한글");
});

test("an iPhone photo is put together from its tiles, and turned upright", async () => {
  const { part, stored } = await imported(TILED_HEIC);
  expect(part).toMatchObject({ mediaType: "image/jpeg", width: 80, height: 100 });
  const pixels = await sharp(stored).raw().toBuffer();
  const colourAt = (x, y) => [0, 1, 2].map((channel) => Math.round(pixels[(y * 80 + x) * 3 + channel] / 255)).join("");
  // Around the middle, where the quarters meet
  expect([colourAt(36, 46), colourAt(44, 46), colourAt(36, 54), colourAt(44, 54)]).toEqual([
    "001",
    "100",
    "111",
    "010",
  ]);
});

test.each([24, 900])("an iPhone photo that is cut short at byte %i is refused with the cause", async (length) => {
  await expect(imported(TILED_HEIC.subarray(0, length))).rejects.toThrow("picture is damaged");
});
