// Runs in a subprocess, because decoding some formats takes a great deal of memory.
import sharp, { type Sharp } from "sharp";

const USUAL_SIDE = 1568;
/** The most that Anthropic takes in a request with many pictures. */
const LONGEST_SIDE = 2000;
/** A phone's screenshot is hard to read when it is narrower than this. */
const LEGIBLE_SIDE = 720;
/** A JPEG or HEIC is shrunk while it is decoded, so it may be as large as a phone's camera makes it. */
const MAX_MEGAPIXELS = { photo: 110, other: 50 };
const MAX_PNG_BYTES = 2 ** 20;

sharp.cache(false);
sharp.concurrency(1);

type Shrunk = { data: Buffer; format: "png" | "jpeg"; width: number; height: number; frames: number };

function longSideFor(width: number, height: number): number {
  const legible = Math.round((LEGIBLE_SIDE * Math.max(width, height)) / Math.min(width, height));
  return Math.min(LONGEST_SIDE, Math.max(USUAL_SIDE, legible));
}

function damaged(): never {
  throw new Error("The picture is damaged, or in a format that cannot be decoded. Try a JPEG or PNG.");
}

type Opened = { width: number; height: number; frames: number; isPhoto: boolean; decode(side: number): Promise<Sharp> };

/** The file's list of brands names HEVC. */
const isHeic = (bytes: Buffer): boolean => /^.{4}ftyp(.{4})*?he[iv][cxms]/s.test(bytes.toString("latin1", 0, 64));

async function open(bytes: Buffer): Promise<Opened> {
  if (isHeic(bytes)) {
    const { heicFacts, decodeHeic } = await import("./heic.js");
    return { ...(await heicFacts(bytes)), isPhoto: true, decode: (side) => decodeHeic(bytes, side) };
  }
  const { format, width, height, pages: frames = 1 } = await sharp(bytes, { limitInputPixels: false }).metadata();
  // Many cameras write JPEGs that draw a harmless warning, so only errors count.
  const decode = async () => sharp(bytes, { autoOrient: true, failOn: "error" });
  return { width, height, frames, isPhoto: format === "jpeg", decode };
}

/** Always re-encodes, which proves that the picture is intact and drops metadata such as its location. */
export default async function shrink(bytes: Buffer): Promise<Shrunk> {
  const { width, height, frames, isPhoto, decode } = await open(bytes).catch(damaged);
  const megapixels = isPhoto ? MAX_MEGAPIXELS.photo : MAX_MEGAPIXELS.other;
  if (width * height > megapixels * 1e6) {
    throw new Error(`The picture is ${width} by ${height} pixels, and the limit is ${megapixels} million.`);
  }
  const side = longSideFor(width, height);
  const { data: pixels, info } = await (await decode(side).catch(damaged))
    .resize(side, side, { fit: "inside", withoutEnlargement: true })
    .raw()
    .toBuffer({ resolveWithObject: true })
    .catch(damaged);

  const size = { width: info.width, height: info.height };
  const picture = sharp(pixels, { raw: { ...size, channels: info.channels } });
  // PNG keeps small print sharp. Local servers take no other format than these two.
  const png = isPhoto ? undefined : await picture.clone().png().toBuffer();
  if (png && png.length <= MAX_PNG_BYTES) return { ...size, frames, format: "png", data: png };
  const jpeg = await picture.flatten({ background: "white" }).jpeg({ quality: 82 }).toBuffer();
  return { ...size, frames, format: "jpeg", data: jpeg };
}
