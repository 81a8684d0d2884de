import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { type AddressInfo, connect, createServer } from "node:net";
import { join } from "node:path";

const SOCKET = "redis.sock";
/** macOS allows 103 bytes, and Linux 107. */
const LONGEST_SOCKET_PATH = 103;
/** A file, so that the password shows in no list of processes. */
const LOOPBACK_SETTINGS = "loopback.conf";
const host = "127.0.0.1";

export type LocalAddress = { path: string } | { host: string; port: number; password: string };

/** Where the folder's server listens. Undefined if no port has been chosen yet. */
export function addressOf(folder: string): LocalAddress | undefined {
  const path = join(folder, SOCKET);
  if (Buffer.byteLength(path) <= LONGEST_SOCKET_PATH) return { path };
  const file = join(folder, LOOPBACK_SETTINGS);
  const [, port, password] =
    (existsSync(file) && /port (\d+)\nrequirepass (\w+)/.exec(readFileSync(file, "utf8"))) || [];
  return password ? { host, port: Number(port), password } : undefined;
}

/** Chooses the address, and returns the server's arguments. `mayMove` is false while clients use the old port. */
export async function listeningArguments(folder: string, mayMove: boolean): Promise<string[]> {
  const address = addressOf(folder);
  if (address && "path" in address) return ["--port", "0", "--unixsocket", SOCKET, "--unixsocketperm", "600"];
  if (!address || (mayMove && !(await freePort(address.port).catch(() => 0)))) {
    const file = join(folder, LOOPBACK_SETTINGS);
    const settings = `bind ${host}\nport ${await freePort(0)}\nrequirepass ${randomBytes(24).toString("hex")}\n`;
    writeFileSync(`${file}.new`, settings, { mode: 0o600 });
    renameSync(`${file}.new`, file);
  }
  return [LOOPBACK_SETTINGS];
}

async function freePort(wanted: number): Promise<number> {
  const server = createServer().listen(wanted, host);
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** Asks without ioredis, which would wait a second or more on a server that is still reading its data. */
export function ping(address: LocalAddress): Promise<"ready" | "loading" | "silent"> {
  return new Promise((resolve) => {
    let answer = "";
    const socket = connect(address).setTimeout(1000, () => socket.destroy());
    socket.write(`${"password" in address ? `AUTH ${address.password}\r\n` : ""}PING\r\nQUIT\r\n`);
    socket.on("data", (bytes) => {
      answer += bytes;
    });
    socket.on("error", () => {});
    socket.on("close", () =>
      resolve(answer.includes("+PONG") ? "ready" : answer.includes("-LOADING") ? "loading" : "silent"),
    );
  });
}
