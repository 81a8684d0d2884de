// Decodes an iPhone's photos, which the builds of sharp leave out. A camera stores its picture in tiles, and each is
// shrunk as soon as it is decoded: a whole picture of 48 megapixels would not fit under the memory cap.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import type { MainModule } from "libheif-js/libheif-wasm/libheif.js";
import sharp, { type Sharp } from "sharp";

const require = createRequire(import.meta.url);
const wasmBinary = readFileSync(require.resolve("libheif-js/libheif-wasm/libheif.wasm"));
const heif: MainModule = require("libheif-js/libheif-wasm/libheif.js")({ wasmBinary });

/** Values of libheif's enums. */
const [COLORSPACE_RGB, CHROMA_RGBA, CHANNEL_INTERLEAVED] = [1, 11, 10];
const CHANNELS = 4;
/** Where a call leaves its error, and its result. */
const [ERROR, RESULT] = [heif._malloc(16), heif._malloc(128)];

const wordAt = (address: number, index = 0): number => heif.HEAPU32[address / 4 + index];

function call(run: () => void): number {
  run();
  if (wordAt(ERROR) !== 0) throw new Error(`libheif failed with code ${wordAt(ERROR)}.`);
  return wordAt(RESULT);
}

/** `use` gets the main picture's handle. libheif turns and mirrors the picture as the file says. */
async function withPicture<Result>(bytes: Buffer, use: (handle: number, context: number) => Promise<Result>) {
  const [context, file] = [heif._heif_context_alloc(), heif._malloc(bytes.length)];
  let handle = 0;
  try {
    heif.HEAPU8.set(bytes, file);
    call(() => heif._heif_context_read_from_memory_without_copy(ERROR, context, file, bytes.length, 0));
    handle = call(() => heif._heif_context_get_primary_image_handle(ERROR, context, RESULT));
    return await use(handle, context);
  } finally {
    heif._heif_image_handle_release(handle);
    heif._heif_context_free(context);
    heif._free(file);
  }
}

type Size = { width: number; height: number };

const sizeOf = (handle: number): Size => ({
  width: heif._heif_image_handle_get_width(handle),
  height: heif._heif_image_handle_get_height(handle),
});

export const heicFacts = (bytes: Buffer): Promise<Size & { frames: number }> =>
  withPicture(bytes, async (handle, context) => ({
    ...sizeOf(handle),
    frames: heif._heif_context_get_number_of_top_level_images(context),
  }));

/** The tiles along one side. They overhang the picture's end, or its start if it is turned or mirrored. */
type Axis = { tiles: number; tileSize: number; overhangsStart: boolean };

/** Undefined for a picture in one piece, or a cropped one: libheif crops only what it decodes whole. */
function tilingOf(handle: number, { width, height }: Size): { across: Axis; down: Axis } | undefined {
  function read(isTurned: boolean): number[] {
    call(() => heif._heif_image_handle_get_image_tiling(ERROR, handle, Number(isTurned), RESULT));
    return Array.from({ length: 8 }, (_, field) => wordAt(RESULT, field + 1));
  }
  // The fields of `heif_image_tiling`. Its offsets tell on which side the tiles overhang, but not by how much.
  const [, , , , storedWidth = 0, storedHeight = 0] = read(false);
  const [columns = 1, rows = 1, tileWidth = 0, tileHeight = 0, , , top, left] = read(true);
  if (columns * rows === 1 || storedWidth * storedHeight !== width * height) return undefined;
  return {
    across: { tiles: columns, tileSize: tileWidth, overhangsStart: left !== 0 },
    down: { tiles: rows, tileSize: tileHeight, overhangsStart: top !== 0 },
  };
}

/** What each tile has within the picture, and where that lies once it is shrunk. */
function spans(axis: Axis | undefined, size: number, shrunkSize: number) {
  const { tiles = 1, tileSize = size, overhangsStart } = axis ?? {};
  const offset = overhangsStart ? tiles * tileSize - size : 0;
  const shrunk = (at: number) => Math.round((at * shrunkSize) / size);
  return Array.from({ length: tiles }, (_, index) => {
    const edge = index * tileSize - offset;
    const [from, to] = [Math.max(0, edge), Math.min(size, edge + tileSize)];
    return { index, skipped: from - edge, length: to - from, at: shrunk(from), shrunk: shrunk(to) - shrunk(from) };
  }).filter((span) => span.shrunk > 0);
}

/** A view of a decoded image, with the padding of its rows. */
function pixelsOf(image: number): Sharp {
  const start = heif._heif_image_get_plane_readonly(image, CHANNEL_INTERLEAVED, RESULT);
  const [stride, height] = [wordAt(RESULT), heif._heif_image_get_height(image, CHANNEL_INTERLEAVED)];
  const raw = { width: stride / CHANNELS, height, channels: CHANNELS } as const;
  return sharp(heif.HEAPU8.subarray(start, start + stride * height), { raw });
}

/** The picture, with at most `side` pixels on its long side. */
export const decodeHeic = (bytes: Buffer, side: number): Promise<Sharp> =>
  withPicture(bytes, async (handle) => {
    const whole = sizeOf(handle);
    const scale = Math.min(1, side / Math.max(whole.width, whole.height));
    const scaled = (length: number) => Math.max(1, Math.round(length * scale));
    const [width, height] = [scaled(whole.width), scaled(whole.height)];
    const tiling = tilingOf(handle, whole);
    const decode = (column: number, row: number) =>
      tiling
        ? heif._heif_image_handle_decode_image_tile(ERROR, handle, RESULT, COLORSPACE_RGB, CHROMA_RGBA, 0, column, row)
        : heif._heif_decode_image(ERROR, handle, RESULT, COLORSPACE_RGB, CHROMA_RGBA, 0);

    const canvas = Buffer.alloc(width * height * CHANNELS);
    for (const y of spans(tiling?.down, whole.height, height)) {
      for (const x of spans(tiling?.across, whole.width, width)) {
        const image = call(() => decode(x.index, y.index));
        const tile = await pixelsOf(image)
          .extract({ left: x.skipped, top: y.skipped, width: x.length, height: y.length })
          .resize(x.shrunk, y.shrunk, { fit: "fill" })
          .raw()
          .toBuffer()
          .finally(() => heif._heif_image_release(image));
        const lineBytes = x.shrunk * CHANNELS;
        for (let line = 0; line < y.shrunk; line++) {
          tile.copy(canvas, ((y.at + line) * width + x.at) * CHANNELS, line * lineBytes, (line + 1) * lineBytes);
        }
      }
    }
    return sharp(canvas, { raw: { width, height, channels: CHANNELS } });
  });
