// The real servers, with their default settings but for the port and the log's detail.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import { onTestFinished } from "vitest";
import { tempFolder } from "../support/folder.js";
import { startProcess } from "../support/process.js";
import { until } from "../support/until.js";
import { IS_SHORT, MODEL, SERVERS } from "./paths.js";

/** On a CPU, flash attention makes a long prompt much slower to read. */
const QUICK_ON_CPU = { OLLAMA_FLASH_ATTENTION: "0" };

async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  await promisify(server.close.bind(server))();
  return port;
}

/** `evaluation` matches the log's lines that give the prompt tokens which a call did not find in the KV cache. */
async function start(program, args, env, { url, readyPath, evaluation }) {
  const child = startProcess(program, args, { env: { PATH: process.env.PATH, ...env } });
  onTestFinished(async () => void (await child.stop("SIGTERM")));
  const isReady = () =>
    fetch(url + readyPath).then(
      ({ ok }) => ok,
      () => false,
    );
  await until(isReady, `${program} to start`, 60_000);
  const evaluations = () => child.output.flatMap((line) => evaluation.exec(line)?.[1] ?? []).map(Number);
  return { url, log: child.output, evaluations };
}

export async function startLlamaServer() {
  const port = await freePort();
  return start(
    SERVERS.llama.program,
    ["-m", MODEL.file, "--port", String(port)],
    {},
    {
      url: `http://127.0.0.1:${port}`,
      readyPath: "/health",
      evaluation: /prompt eval time =.* \/\s+(\d+) tokens/,
    },
  );
}

export async function startOllama(name) {
  const home = tempFolder();
  const env = { HOME: home, OLLAMA_HOST: `127.0.0.1:${await freePort()}`, OLLAMA_DEBUG: "1", OLLAMA_NO_CLOUD: "1" };
  const server = await start(
    SERVERS.ollama.program,
    ["serve"],
    { ...env, ...(IS_SHORT && QUICK_ON_CPU) },
    {
      url: `http://${env.OLLAMA_HOST}`,
      readyPath: "/api/version",
      evaluation: /loading cache slot.* remaining=(\d+)/,
    },
  );
  writeFileSync(join(home, "Modelfile"), `FROM ${MODEL.file}\n`);
  await promisify(execFile)(SERVERS.ollama.program, ["create", name, "-f", join(home, "Modelfile")], { env });
  return server;
}
