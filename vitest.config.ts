import { defineConfig } from "vitest/config";

export default defineConfig({
  plugins: [
    {
      // Hundreds of tests start the search process, and its built form starts in a third of the time.
      name: "built-search-process",
      transform: (code, id) =>
        id.endsWith("/search/engine-process.ts")
          ? code.replace('"./engine-main.js"', '"../../../dist/src/memory/search/engine-main.js"')
          : undefined,
    },
  ],
  // Many tests wait for other processes, so more workers than cores still pay.
  test: { maxWorkers: 3, include: ["test/**/*.test.ts"], testTimeout: 30_000, hookTimeout: 30_000 },
});
