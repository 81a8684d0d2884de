// Gets the servers from conda-forge and the model from its publisher, unless they are there already.
import { execFile, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { CACHE, IS_SHORT, MODEL, SERVERS } from "./paths.js";

const here = dirname(fileURLToPath(import.meta.url));
const run = (program, args) => promisify(execFile)(program, args, { maxBuffer: 64 * 1024 * 1024 });

function find(programs, purpose) {
  const found = programs.find((program) => spawnSync(program, ["--version"]).status === 0);
  if (!found) throw new Error(`The live tests need ${programs.join(" or ")}, ${purpose}.`);
  return found;
}

async function installServers() {
  for (const { packageSpec, program } of IS_SHORT ? [SERVERS.ollama] : Object.values(SERVERS)) {
    if (existsSync(program)) continue;
    const conda = find(["micromamba", "mamba", "conda"], "to get the servers from conda-forge");
    console.error(`Installing ${packageSpec}…`);
    const prefix = dirname(dirname(program));
    rmSync(prefix, { recursive: true, force: true });
    await run(conda, ["create", "-y", "-p", prefix, "--override-channels", "-c", "conda-forge", packageSpec]);
  }
}

async function convertModel() {
  if (existsSync(MODEL.file)) return;
  console.error(`Downloading and converting ${MODEL.repository}…`);
  const environment = join(CACHE, "python");
  const python = join(environment, "bin", "python");
  await run(find(["python3"], "to convert the model"), ["-m", "venv", environment]);
  await run(python, ["-m", "pip", "install", "-q", "-r", join(here, "requirements.txt")]);
  await run(python, [join(here, "convert.py"), MODEL.repository, MODEL.revision, `${MODEL.file}.part`]);
  renameSync(`${MODEL.file}.part`, MODEL.file);
}

mkdirSync(CACHE, { recursive: true });
await Promise.all([installServers(), convertModel()]).catch((error) => {
  console.error(error.message);
  process.exit(1);
});
