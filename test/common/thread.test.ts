import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterEach, expect, test, vi } from "vitest";
import { inThread } from "../../src/common/thread.js";
import { tempFolder } from "../support/folder.js";

/** Resolves to how many jobs its thread has done. */
function counter() {
  const path = join(tempFolder(), "job.mjs");
  writeFileSync(path, "let done = 0; export default (code) => { eval(code); return ++done; };");
  return (code = "", signal = new AbortController().signal) =>
    inThread(pathToFileURL(path), code, { what: "The job", signal });
}

afterEach(() => vi.useRealTimers());

test("a thread serves the next job, but not after a pause or a long job", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"] });
  const run = counter();
  expect([await run(), await run()]).toEqual([1, 2]);
  vi.advanceTimersByTime(10_000);
  expect(await run()).toBe(1);
  vi.spyOn(Date, "now").mockReturnValueOnce(Date.now() - 2000);
  expect(await run()).toBe(2);
  expect(await run()).toBe(1);
});

test("a job that fails or is stopped costs the next one nothing", async () => {
  const run = counter();
  await expect(run("throw new Error('Broken')")).rejects.toThrow("Broken");
  await expect(run("for (;;);", AbortSignal.timeout(200))).rejects.toThrow(/abort/);
  expect(await run()).toBe(1);
});

test("jobs at once each get a thread of their own", async () => {
  const run = counter();
  expect(await Promise.all([run(), run()])).toEqual([1, 1]);
});
