// Installs besom outside the checkout as users do, and runs its main job there against the fake Anthropic server.
// Usage: npx tsx .ci/install.ts [tarball] [git] [npx]. The git URL gives the last commit, not the working tree.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { startAnthropic } from "../test/fakes/anthropic.js";
import { filler, kindOf, summaryFor } from "../test/support/script.js";

const checkout = fileURLToPath(new URL("..", import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), "besom-install-"));
// What `npx tsx` has set would point npm, and the search for programs, back at the checkout.
const env = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^npm_(?!config_(registry|cache))/.test(name))),
  PATH: process.env.PATH?.split(":")
    .filter((folder) => !folder.startsWith(checkout))
    .join(":"),
};

async function run([program = "", ...args]: string[], options: object = {}, input = ""): Promise<string> {
  const running = promisify(execFile)(program, args, { cwd: scratch, env, timeout: 240_000, ...options });
  running.child.stdin?.end(input);
  return (await running).stdout;
}

const QUICK = ["--prefer-offline", "--no-audit", "--no-fund"];

async function pack(): Promise<string> {
  const name = await run(["npm", "pack", "--silent", "--pack-destination", scratch], { cwd: checkout });
  return join(scratch, name.trim());
}

/** Each resolves to the command that runs besom. */
const WAYS: Record<string, (folder: string) => Promise<string[]>> = {
  async tarball(folder) {
    await run(["npm", "install", "--global", "--prefix", folder, ...QUICK, await pack()]);
    return [join(folder, "bin", "besom")];
  },
  // Not with --global: npm passes that on to the install that builds the clone, and the two then wreck one folder.
  async git(folder) {
    mkdirSync(folder);
    writeFileSync(join(folder, "package.json"), "{}");
    await run(["npm", "install", ...QUICK, `git+${pathToFileURL(checkout)}`], { cwd: folder });
    return [join(folder, "node_modules", ".bin", "besom")];
  },
  npx: async () => ["npx", "--yes", ...QUICK, "--package", await pack(), "besom"],
};

async function tryMainJob(besom: string[], home: string): Promise<void> {
  const anthropic = await startAnthropic();
  anthropic.respond = (request) => (kindOf(request) === "summary" ? summaryFor(request) : "Noted.");
  mkdirSync(home);
  const defaults = { economy: { enabled: false }, compaction: { keepRecentTokens: 500 } };
  writeFileSync(join(home, "config.json5"), JSON.stringify({ agents: { defaults } }));
  const own = {
    BESOM_HOME: home,
    HF_HUB_OFFLINE: "1",
    REDIS_URL: "",
    ANTHROPIC_API_KEY: "sk-ant-test",
    ANTHROPIC_BASE_URL: anthropic.url,
  };
  const lines = [filler(9000, 1), filler(3000, 2), "/compact Focus on the API design", "/status"];
  try {
    const shown = await run([...besom, "chat"], { env: { ...env, ...own } }, lines.join("\n"));
    assert.match(shown, /^Noted\.\nNoted\.\n.*🧹 Compaction complete.*🧹 Compactions: 1/s);
  } finally {
    await anthropic.close();
  }
}

try {
  for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(WAYS)) {
    const way = WAYS[name];
    assert(way, `Name some of: ${Object.keys(WAYS).join(", ")}`);
    const began = performance.now();
    await tryMainJob(await way(join(scratch, name)), join(scratch, `${name}-home`));
    console.log(`${name}: works on Node ${process.version} (${Math.round((performance.now() - began) / 1000)} s)`);
  }
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
