// Times the built reader on files that you give it: `npx tsx bench/files.ts FILE...`. The model takes no PDFs, so a PDF
// gives its text. The first file of each kind includes the start of its parser's process.
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import bytes from "bytes";
import { sum } from "../common/compute.js";
import { readContent } from "../dist/src/attachments/content.js";
import { transcriber } from "../dist/src/attachments/transcribe.js";

const TICK_MS = 10;

/** Of a process and all its children, ended or not. Linux only. */
function processorMs(pid: number): number {
  const ticks = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ").slice(11, 15);
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean);
  return sum(ticks, Number) * TICK_MS + sum(children.map(Number), processorMs);
}

const { WHISPER_URL: baseUrl } = process.env;
const options = {
  store: async () => "",
  seesPictures: true,
  transcribe: transcriber(baseUrl ? { baseUrl, model: "whisper-1" } : undefined, {}),
  signal: new AbortController().signal,
};

const table: Record<string, object> = {};
for (const path of process.argv.slice(2)) {
  const content = readFileSync(path);
  const [began, used] = [performance.now(), processorMs(process.pid)];
  const result = await readContent(content, options).then(
    ({ text, media }) => `${text.length} characters, ${media.length} pictures`,
    (error: Error) => error.message,
  );
  const ms = Math.round(performance.now() - began);
  table[basename(path)] = { size: bytes(content.length), ms, processor: processorMs(process.pid) - used, result };
}
console.table(table);
