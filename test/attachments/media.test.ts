import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import sharp from "sharp";
import { expect, test } from "vitest";
import { storeIn } from "../../src/attachments/files.js";
import { importMedia } from "../../src/attachments/media.js";
import { tempFolder } from "../support/folder.js";
import { inflatingPdf, noise, pdf, plain } from "./samples.js";

const importInto = (bytes, folder, more = {}) =>
  importMedia(bytes, {
    store: storeIn(folder),
    maxPdfPages: 500,
    name: "upload.bin",
    signal: new AbortController().signal,
    ...more,
  });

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

test.each(["", "GIFT IDEAS", "A PDF starts with %PDF-", '<svg xmlns="http://www.w3.org/2000/svg"/>'])(
  "a file that holds %j is no media",
  async (text) => expect(await importInto(Buffer.from(text), tempFolder())).toBeUndefined(),
);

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
    "one",
    expect.stringContaining("Page 2 has no text"),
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
  expect(parts).toMatchObject([{ type: "image", height: 8 }, { text: expect.stringContaining("3 frames") }]);
});
