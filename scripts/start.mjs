import { pathToFileURL } from "node:url";
import { buildIfStale, installIfStale, program } from "./setup.mjs";

installIfStale({ dev: false });
buildIfStale();

// npm passes signals only to its shell. This script takes that shell's place (`exec`), and besom runs in this very
// process, in the folder where `npm start` was typed.
process.chdir(process.env.INIT_CWD ?? ".");
process.argv[1] = program;
await import(pathToFileURL(program).href);
