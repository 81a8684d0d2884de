import { readdirSync, readFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { defineConfig, type Plugin } from "vitest/config";

const ROOT = fileURLToPath(new URL(".", import.meta.url));
const PRODUCT_FOLDERS: string[] = JSON.parse(readFileSync(join(ROOT, "tsconfig.json"), "utf8")).include;

/** Gives the tests the built product. Node loads that once in each worker, and runs it faster than Vitest's runner. */
const builtProduct: Plugin = {
  name: "built-product",
  enforce: "pre",
  resolveId(source, importer) {
    if (!importer || !source.startsWith(".")) return undefined;
    const path = relative(ROOT, resolve(importer, "..", source));
    return PRODUCT_FOLDERS.some((folder) => path.startsWith(`${folder}/`)) ? join(ROOT, "dist", path) : undefined;
  },
};

/** Only Vitest's runner can mock a module, so such a test runs on the sources, in a process of its own. */
const mocking = readdirSync(join(ROOT, "test"), { recursive: true, encoding: "utf8" })
  .map((name) => `test/${name}`)
  .filter(
    (path) => path.endsWith(".test.ts") && /\bvi\.(?:mock|doMock)\(/.test(readFileSync(join(ROOT, path), "utf8")),
  );

const limits = { testTimeout: 60_000, hookTimeout: 60_000, expect: { poll: { timeout: 20_000 } } };

export default defineConfig({
  test: {
    // Many tests wait for other processes or for besom's timers, so more workers than cores still pay.
    maxWorkers: 4,
    globalSetup: "test/support/build.ts",
    projects: [
      {
        plugins: [builtProduct],
        test: {
          ...limits,
          name: "built",
          include: ["test/**/*.test.ts"],
          exclude: mocking,
          isolate: false,
          setupFiles: "test/support/reset.ts",
          server: { deps: { external: [join(ROOT, "dist/")] } },
        },
      },
      { test: { ...limits, name: "mocking", include: mocking } },
    ],
  },
});
