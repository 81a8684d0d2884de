// Times every tool and kind of attachment in the built product, in milliseconds: from the model's call (or the user's
// message) to the model's next request. An argument picks cases by a pattern: `npx tsx bench/tools/main.ts web_`.
// Further arguments are HTML files, which `web_fetch` is timed on too.
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { sendJson, serve } from "../../test/fakes/http.js";
import { filler, never, use } from "../../test/support/script.js";
import { quantile, startProduct } from "../load/product.js";
import { type Case, casesFor } from "./cases.js";
import { page, times } from "./inputs.js";

const REPEATS = 3;
const BYSTANDER = 2;
const MCP_SERVER = fileURLToPath(import.meta.resolve("@modelcontextprotocol/server-everything/dist/index.js"));
const wanted = new RegExp(process.argv[2] ?? "");

const pages = new Map([20, 200, 2000, 5000].map((kB) => [`/page/${kB}`, Buffer.from(page(kB * 1000))]));
const givenPages = process.argv.slice(3).map((path, at): Case => {
  pages.set(`/given/${at}`, readFileSync(path));
  return {
    name: `web_fetch, ${basename(path)}`,
    call: () => ["web_fetch", { url: `${site.url}/given/${at}` }],
    shows: /^(?!.*"is_error":true).*"tool_result"/s,
  };
});
const results = times(20, (n) => ({ title: filler(60, n), url: `https://example.org/${n}`, content: filler(300, n) }));
const site = await serve(({ url = "" }, response) => {
  if (pages.has(url)) response.writeHead(200, { "content-type": "text/html" }).end(pages.get(url));
  else sendJson(response, 200, url.startsWith("/search") ? { results } : { text: "Spoken words." });
});

const product = await startProduct({ economy: { enabled: false } }, [], {
  models: { providers: { anthropic: { webSearch: false } } },
  media: { transcription: { baseUrl: site.url } },
  tools: {
    web: { fetch: { allowPrivate: ["127.0.0.1/32"] }, search: { provider: "searxng", url: site.url } },
    mcp: { servers: { mcp: { command: process.execPath, args: [MCP_SERVER], tools: ["echo"] } } },
  },
});
const { telegram } = product;

// The owner approves at once, so a command's time holds its question and the answer.
const watch = telegram.fault;
telegram.fault = (method, params) => {
  if (method === "sendMessage" && /^Run this/.test(params.text)) {
    setImmediate(() => {
      const question = telegram.messages.findLast(({ buttons }) => buttons.length > 0);
      telegram.press(params.chat_id, question, /Approve/);
    });
  }
  return watch(method, params);
};

/** `meanwhile` runs from the message on, and is told whether the turn is still going. */
async function time(test: Case, run: number, meanwhile = async (_busy: () => boolean) => {}): Promise<number> {
  const { name, user = 1, call, attach, shows } = test;
  if (user === 1) await product.ask(user, "/new", /./);
  await sleep(60);
  const calls = call ? [use(...call(run))] : [];
  const fields = attach?.();
  let began = performance.now();
  let busy = true;
  let last = { ms: 0, raw: "" };
  product.reply = ({ raw }) => {
    // A delegated task stays running, for the cases that list and cancel jobs.
    if (raw.includes("<besom-task")) return never();
    if (calls.length > 0) began = performance.now();
    else last = { ms: performance.now() - began, raw };
    return calls.pop() ?? { content: [{ type: "text", text: "Done." }] };
  };
  // An address that the user has given needs no approval.
  const text = `Go on. ${calls[0]?.content[0].input.url ?? ""}`;
  const answered = product.ask(user, fields ? undefined : text, /Done/, fields).then(() => {
    busy = false;
  });
  await Promise.all([answered, meanwhile(() => busy)]);
  const { ms, raw } = last;
  if (shows.test(raw)) return Math.round(ms);
  console.error(`${name}: the model was not sent ${shows}, but ${raw.slice(-400)}`);
  process.exitCode = 1;
  return Number.NaN;
}

const table: Record<string, object> = {};
try {
  await product.ask(BYSTANDER, "hello");
  const idle = await product.memory();
  for (const test of [...casesFor(product, site.url), ...givenPages]) {
    if (!wanted.test(test.name)) continue;
    await test.prepare?.();
    const first = await time(test, 0);
    const repeats = [];
    const cpuBefore = product.cpuMs();
    for (let run = 1; run <= REPEATS; run++) repeats.push(await time(test, run));
    // Of the whole turn, and of the /new before it.
    const processor = Math.round((product.cpuMs() - cpuBefore) / REPEATS);
    let worst = 0;
    await time(test, REPEATS + 1, async (busy) => {
      for (; busy(); await sleep(5)) worst = Math.max(worst, await product.ask(BYSTANDER, "/status", /./));
    });
    const repeat = repeats.includes(Number.NaN) ? Number.NaN : quantile(repeats, 0.5);
    table[test.name] = { first, repeat, processor, "another chat's slowest /status": Math.round(worst) };
  }
  console.table(table);
  const busy = await product.memory();
  await sleep(12_000);
  const after = await product.memory();
  console.log(`Memory: ${idle.besomMb} MB before, ${busy.besomMb} MB at the end, ${after.besomMb} MB 12 s later`);
} finally {
  await Promise.all([product.close(), site.close()]);
}
