// Seeded inputs that are shaped like real ones.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import sharp from "sharp";
import { pdf } from "../../test/attachments/samples.js";
import { filler } from "../../test/support/script.js";

export const times = <Item>(count: number, make: (index: number) => Item): Item[] =>
  Array.from({ length: count }, (_, index) => make(index));

export function put(path: string, content: string | Buffer): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}

/** About `size` characters, in lines of 20 to 100. */
export const lines = (size: number, ending = "\n", seed = 0): string =>
  times(Math.ceil(size / 60), (line) => filler(20 + ((line * 37) % 80), seed + line) + ending).join("");

/** Files of 0.5 to 8 kB, 20 to a folder. */
export function putTree(root: string, files: number): void {
  for (let file = 0; file < files; file++) {
    const folder = join(root, `part${Math.floor(file / 400)}`, `unit${Math.floor(file / 20)}`);
    put(join(folder, `file${file}.txt`), lines(500 + ((file * 7919) % 7500), "\n", file));
  }
}

export function noise(size: number): Buffer {
  const bytes = Buffer.alloc(size);
  for (let at = 0, state = 1; at < size; at++) {
    state = (state * 16807) % 2147483647;
    bytes[at] = state;
  }
  return bytes;
}

/** A manual of about `size` characters: a menu, then sections of prose, links, lists, coloured code and tables. */
export function page(size: number): string {
  const link = (n: number) => `<a href="/docs/${n}.html" class="link">${filler(18, n)}</a>`;
  const prose = (n: number) => `<p>${filler(160, n)}, ${link(n)}, <code>call${n}()</code> ${filler(140, n + 1)}</p>`;
  const list = (n: number) => `<ul>${times(4, (k) => `<li>${link(n + k)} ${filler(40, n)}</li>`).join("\n")}</ul>`;
  const token = (n: number) => `<span class="token">${filler(12, n)}</span>${n % 4 ? " " : "\n"}`;
  const row = (n: number) => `<tr>${times(3, (k) => `<td>${filler(16, n + k)}</td>`).join("")}</tr>`;
  const section = (n: number) =>
    `<section><h2 id="s${n}">${filler(30, n)}</h2><div class="text">${prose(n)}${list(n)}${prose(n + 2)}</div>
    <pre><code>${times(16, (k) => token(n + k)).join("")}</code></pre>
    <table>${times(4, (k) => row(n + k)).join("\n")}</table></section>`;
  const sections = times(Math.ceil(size / section(1000).length), section).join("\n");
  return `<!doctype html><html><head><title>Manual</title><script>${"track();".repeat(200)}</script></head>
    <body><nav>${times(30, link).join("")}</nav><main>${sections}</main><footer>${list(0)}</footer></body></html>`;
}

/** Soft shapes under a sensor's grain, which makes it as large as a camera's JPEG. */
export async function photo(width: number, height: number): Promise<Buffer> {
  const shapes = sharp(noise(64 * 48 * 3), { raw: { width: 64, height: 48, channels: 3 } }).resize(width, height);
  const pixels = await shapes.raw().toBuffer();
  const grain = noise(1_000_003);
  for (let at = 0; at < pixels.length; at++) pixels[at] = pixels[at] * 0.9 + grain[at % grain.length] * 0.08;
  return sharp(pixels, { raw: { width, height, channels: 3 } })
    .jpeg({ quality: 92 })
    .toBuffer();
}

export function screenshot(width: number, height: number): Promise<Buffer> {
  const rows = times(height / 30, (row) => `<text x="20" y="${row * 30}" font-size="22">${filler(180, row)}</text>`);
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}">${rows.join("")}</svg>`;
  return sharp(Buffer.from(svg)).flatten({ background: "white" }).png().toBuffer();
}

/** Each page has 45 lines. */
export const report = (pages: number): Buffer =>
  pdf(times(pages, (number) => times(45, (line) => filler(80, number * 45 + line)).join(") Tj 0 -14 Td (")));
