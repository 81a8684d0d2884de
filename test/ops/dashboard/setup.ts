import { get } from "node:http";
import { parseHTML } from "linkedom";
import sharp from "sharp";
import { onTestFinished } from "vitest";
import { openDashboard } from "../../../src/cli/verbs/dashboard.js";
import { openBase } from "../../../src/cli/wiring/base.js";
import { loadConfig } from "../../../src/ops/settings/load.js";
import { recordingLog } from "../../support/log.js";
import { filler, use } from "../../support/script.js";
import { smallTail } from "../../support/world.js";

/** Settings under which `liveThrough` prunes and compacts. */
export const PRUNING = { window: 40_000, ...smallTail({}, { contextPruning: { mode: "cache-ttl" } }) };

/** Unlike `fetch`, it sends any header, path and method as given. */
export function request(address, { path, ...options } = {} as Record<string, unknown>) {
  return new Promise<{ status; headers; bytes: Buffer; text: string }>((resolve, reject) => {
    get(address, { ...options, ...(path && { path }) }, async (response) => {
      const bytes = Buffer.concat(await response.toArray());
      resolve({ status: response.statusCode, headers: response.headers, bytes, text: bytes.toString() });
    }).on("error", reject);
  });
}

/** A dashboard beside whatever runs in that home, with a connection of its own, and a visitor who has signed in. */
export async function watch({ root: home }) {
  const log = recordingLog();
  const base = await openBase(loadConfig({ PATH: process.env.PATH, BESOM_HOME: home }), log);
  const { url, close } = await openDashboard(base);
  onTestFinished(async () => {
    await close();
    await base.close();
  });
  const { headers } = await request(url);
  const [cookie] = headers["set-cookie"][0].split(";");
  const root = headers.location;
  const load = (path, options = {}) =>
    request(url, { path: path.startsWith(root) ? path : root + path, headers: { cookie }, ...options });

  async function page(path = "") {
    const { status, text } = await load(path.replace(/#.*/, ""));
    if (status !== 200) throw new Error(`${path} answered ${status}`);
    const { document } = parseHTML(text);
    const all = (selector) => [...document.querySelectorAll(selector)];
    const texts = (selector) => all(selector).map(({ textContent }) => textContent.replace(/\s+/g, " ").trim());
    function follow(label) {
      const link = all("a").find(({ textContent }) => textContent.match(label));
      const href = link.getAttribute("href");
      return page(href.startsWith("?") ? path.replace(/[?#].*/, "") + href : href);
    }
    const search = (words) => page(`${all(".heading form")[0].getAttribute("action")}?q=${encodeURIComponent(words)}`);
    return { all, texts, follow, search, text: texts("main")[0] };
  }
  return { url, root, cookie, log, base, load, page };
}

export const sessionPath = async (world, session = 1) => `/chats/${(await world.state()).chat.id}/${session}`;

async function sendPhoto(world, caption) {
  const create = { width: 64, height: 48, channels: 3, background: "teal" } as const;
  const photo = [{ ...world.telegram.file(await sharp({ create }).jpeg().toBuffer()), width: 64, height: 48 }];
  await world.ask(undefined, { extra: { photo, caption } });
}

/** A session with a photo, a compaction, and then a long tool result that is pruned. */
export async function liveThrough(world) {
  await sendPhoto(world, "the first hive");
  const marks = await world.fill(4);
  await world.compact();
  const log = `${filler(22_000, 1)} MIDDLE ${filler(22_000, 2)}`;
  await world.ask("read the log", { steps: [use("read", { path: world.file("log.txt", log) })] });
  await world.fill(4);
  world.skip(10 * 60_000);
  await world.ask("back again");
  await world.idle();
  return marks;
}
