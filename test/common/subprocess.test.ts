import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { inSubprocess } from "../../common/subprocess.js";
import { tempFolder } from "../support/folder.js";

/** Resolves to how many jobs its process has done. */
function counter() {
  const path = join(tempFolder(), "job.mjs");
  writeFileSync(path, "let done = 0; export default (code) => { eval(code); return ++done; };");
  return (code = "", signal = new AbortController().signal) =>
    inSubprocess(pathToFileURL(path), code, { what: "The job", signal });
}

afterEach(() => vi.useRealTimers());

test("a process serves the next job, but not after a pause or a large job", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const run = counter();
  expect([await run(), await run()]).toEqual([1, 2]);
  vi.advanceTimersByTime(10_000);
  expect(await run()).toBe(1);
  expect(await run("globalThis.held = Buffer.alloc(200e6, 1)")).toBe(2);
  expect(await run()).toBe(1);
});

test("a job that fails or is stopped costs the next one nothing", async () => {
  const run = counter();
  await expect(run("throw new Error('Broken')")).rejects.toThrow("Broken");
  await expect(run("for (;;);", AbortSignal.timeout(200))).rejects.toThrow(/abort/);
  expect(await run()).toBe(1);
});

test("jobs at once each get a process of their own, and so do the next ones", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const run = counter();
  expect(await Promise.all([run(), run()])).toEqual([1, 1]);
  expect(await Promise.all([run(), run()])).toEqual([2, 2]);
});

test.each([
  ["buffers", "const all = []; for (let n = 0; n < 90; n++) all.push(Buffer.alloc(1e7, 1));"],
  ["the heap", "const all = []; for (let n = 0; n < 900; n++) all.push(new Array(125_000).fill(0.5));"],
])("a job that takes 900 MB in %s without pausing is ended, and the next one runs", async (_, code) => {
  const run = counter();
  await expect(run(code)).rejects.toThrow("The job needs more than 512 MB of memory.");
  expect(await run()).toBe(1);
});

test("a crash stays in the job's process, which has none of the environment's keys", async () => {
  vi.stubEnv("ANTHROPIC_API_KEY", "sk-ant-secret");
  onTestFinished(() => void vi.unstubAllEnvs());
  const run = counter();
  await expect(run("throw new Error(String(process.env.ANTHROPIC_API_KEY))")).rejects.toThrow(/^undefined$/);
  await expect(run("process.exit(3)")).rejects.toThrow("The job crashed.");
});
