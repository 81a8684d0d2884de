import { createRequire } from "node:module";

// The CommonJS build brings the code pages that old files need.
export const { read, utils, SSF }: typeof import("@e965/xlsx") = createRequire(import.meta.url)("@e965/xlsx");
