import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { filler } from "../../test/support/script.js";
import type { Product } from "../load/product.js";
import { seedChat } from "../load/seed.js";
import { lines, noise, photo, put, putTree, report, screenshot, times } from "./inputs.js";

const MANY_TOOLS = fileURLToPath(new URL("many-tools.mjs", import.meta.url));

export type Case = {
  name: string;
  /** By default the owner of the main workspace, in a new session each time. */
  user?: number;
  prepare?(): unknown;
  /** The tool that the model calls, and its input. */
  call?(run: number): [string, object];
  /** More fields for the user's message. */
  attach?(): object;
  /** What the model must be sent, so that a failure cannot pass for speed. */
  shows: RegExp;
};

export function casesFor(product: Product, site: string): Case[] {
  const { base, telegram } = product;
  const at = (path: string) => join(base.home.mainWorkspace, path);
  const tool = (name: string, input: object | ((run: number) => object), shows: RegExp, more = {}): Case => ({
    name,
    call: (run) => [name.split(",")[0], typeof input === "function" ? input(run) : input],
    shows,
    ...more,
  });
  const file = (path: string, make: () => string | Buffer | Promise<Buffer>) => ({
    prepare: async () => put(at(path), await make()),
  });
  const tree = (path: string, files: number) => ({ prepare: () => putTree(at(path), files) });
  const past = (user: number, messages: number) => ({
    user,
    prepare: () => seedChat(product, user, messages),
  });
  const crowded = (user: number) => ({
    user,
    prepare: async () => putTree(base.home.workspace({ id: await seedChat(product, user, 0) }), 10_000),
  });
  const edit = (path: string) => (run: number) => ({ path, old: `version ${run}`, new: `version ${run + 1}` });
  function sent(name: string, field: string, make: () => Buffer | string | Promise<Buffer>, shows: RegExp): Case {
    let stored: object;
    return {
      name,
      prepare: async () => {
        stored = { ...telegram.file(await make()), file_name: "upload" };
      },
      attach: () => ({ [field]: field === "photo" ? [stored] : stored }),
      shows,
    };
  }
  const offered = (count: number) => ({
    async prepare() {
      const settings = JSON.parse(readFileSync(base.home.settingsFile, "utf8"));
      settings.tools.mcp.servers.many = { command: process.execPath, args: [MANY_TOOLS, `${count}`] };
      writeFileSync(base.home.settingsFile, JSON.stringify(settings));
      let isOffered = false;
      product.reply = ({ raw }) => {
        isOffered = raw.includes(`many (${count})`);
        return { content: [{ type: "text", text: "Done." }] };
      };
      while (!isOffered) await sleep(500).then(() => product.ask(1, "hello"));
    },
  });
  const skill = (n: number) => `---\nname: skill${n}\ndescription: ${filler(40, n)}\n---\n${lines(3000)}`;
  const [IMAGE, DOCUMENT] = [/"type":"image"/, /"type":"document"/];

  // biome-ignore format: a case to a line
  return [
    { name: "a session's first message", shows: /besom-message/ },
    tool("read, 2 kB", { path: "a.txt" }, /topic9/, file("a.txt", () => lines(2000))),
    tool("read, the end of 20 MB", { path: "b.log", line: 333_000 }, /topic333000/, file("b.log", () => lines(2e7))),
    tool("write, 2 kB", (run) => ({ path: `w${run}.txt`, content: lines(2000) }), /Saved w/),
    tool("write, 200 kB", (run) => ({ path: `x${run}.txt`, content: lines(2e5) }), /Saved x/),
    tool("edit, 2 kB", edit("c.txt"), /Saved c/, file("c.txt", () => `${lines(2000)}version 0`)),
    tool("edit, 4.7 MB with CRLF", edit("d.txt"), /Saved d/, file("d.txt", () => `${lines(4.7e6, "\r\n")}version 0`)),
    tool("list, 20 files", { path: "few" }, /file19/, tree("few", 20)),
    tool("search, 20 files", { path: "few", pattern: "topic19 \\w+" }, /file19.txt:1:/),
    tool("list, 10,000 files", { path: "many" }, /nearest 300/, tree("many", 10_000)),
    tool("search, 10,000 files", { path: "many", pattern: "topic9999 \\w+" }, /file9999.txt:1:/),
    tool("write, among 10,000 files", (run) => ({ path: `y${run}.txt`, content: "y" }), /Saved y/, crowded(5)),
    tool("search, 20 MB", { path: "b.log", pattern: "topic333000 \\w+" }, /b.log:333001:/),
    tool("send_file, 2 kB", { path: "a.txt" }, /on its way/),
    tool("send_file, 20 MB", { path: "b.log" }, /on its way/),
    tool("exec, one line", { command: "echo hello" }, /hello\\n\[Exit code 0/),
    tool("exec, 900 kB", { command: "head -c 900000 b.log" }, /Exit code 0/),
    ...[20, 200, 2000, 5000].map((kB) => tool(`web_fetch, ${kB} kB`, { url: `${site}/page/${kB}` }, /## topic0/)),
    tool("web_search, 20 results", { query: "honey" }, /example.org\/7/),
    tool("remember, a line", (run) => ({ note: filler(80, run) }), /Saved\./),
    tool("remember, 9 kB", (run) => ({ note: filler(9000, run + 100) }), /Saved\./),
    tool("recall, 100 messages", { query: "topic40 honey" }, /topic40 /, past(3, 100)),
    tool("recall, 20,000 messages", { query: "topic40 honey" }, /topic40 /, past(4, 20_000)),
    tool("schedule, add", { action: "add", text: "Feed the bees", cron: "0 9 * * 1" }, /is set/),
    tool("schedule, list", { action: "list" }, /Feed the bees/),
    tool("mcp__echo, a line", { message: "hello" }, /Echo: hello/),
    tool("mcp__echo, 200 kB", { message: lines(2e5) }, /Echo: topic0/),
    sent("photo, 1 MP", "photo", () => photo(1280, 960), IMAGE),
    sent("photo, 12 MP", "document", () => photo(4000, 3000), IMAGE),
    sent("screenshot, 4 MP", "document", () => screenshot(2560, 1600), IMAGE),
    sent("PDF, 3 pages", "document", () => report(3), DOCUMENT),
    sent("PDF, 36 pages", "document", () => report(36), /topic0|"type":"document"/),
    sent("PDF, 400 pages", "document", () => report(400), /topic17999/),
    sent("text file, 2 kB", "document", () => lines(2000), /topic9/),
    sent("text file, 10 MB", "document", () => lines(1e7), /read all of it in inbox/),
    sent("voice, 40 kB", "voice", () => noise(4e4), /Spoken words/),
    sent("voice, 10 MB", "voice", () => noise(1e7), /Spoken words/),
    tool("read, a 12 MP photo", { path: "e.jpg" }, IMAGE, file("e.jpg", () => photo(4000, 3000))),
    tool("read, a PDF of 36 pages", { path: "f.pdf" }, DOCUMENT, file("f.pdf", () => report(36))),
    ...[3, 80].map((count) => ({
      name: `a session's first message, ${count} skills`,
      prepare: () => times(count, (n) => put(at(`skills/skill${n}/SKILL.md`), skill(n))),
      shows: new RegExp(`skills/skill${count - 1}/`),
    })),
    tool("delegate, a line", { task: "Count the hives" }, /Started as job/, { user: 6 }),
    tool("delegate, 20 kB", { task: lines(19_000) }, /Started as job/, { user: 6 }),
    tool("job, list", { action: "list" }, /Count the hives/, { user: 6 }),
    tool("job, output", { action: "output", number: 1 }, /job 1, still running/, { user: 6 }),
    tool("job, cancel", (run) => ({ action: "cancel", number: run + 1 }), /is cancelled/, { user: 6 }),
    ...[30, 1000].flatMap((count) => [
      tool(`mcp_find, words among ${count} tools`, { query: "topic17" }, /Run one with.*many__tool17/, offered(count)),
      tool(`mcp_find, a list of ${count} tools`, { query: "many" }, new RegExp(`many__tool${count - 1}`), offered(count)),
      tool(`mcp_call, among ${count} tools`, { tool: "many__tool7", input: '{"id":"a"}' }, /Ran tool7/, offered(count)),
    ]),
  ];
}
