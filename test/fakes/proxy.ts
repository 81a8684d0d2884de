// An HTTP proxy on loopback. It takes every host for 127.0.0.1, so a name under .test works through it and only so.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, request as send } from "node:http";
import { type AddressInfo, connect, type Server, type Socket } from "node:net";
import { join } from "node:path";
import { createServer as createTlsServer } from "node:tls";
import { onTestFinished } from "vitest";
import { tempFolder } from "../support/folder.js";

async function listen(server: Server) {
  const sockets = new Set<Socket>();
  server.on("connection", (socket) => sockets.add(socket));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const hangUp = () => {
    for (const socket of sockets) socket.destroy();
  };
  const close = () => new Promise<void>((done) => server.close(() => done()) && hangUp());
  onTestFinished(close);
  return { port: (server.address() as AddressInfo).port, hangUp, close };
}

function relay(socket, port: string): void {
  const onward = connect(Number(port), "127.0.0.1");
  for (const [from, to] of [
    [socket, onward],
    [onward, socket],
  ]) {
    from.on("error", () => {}).on("close", () => to.destroy());
    from.pipe(to);
  }
}

/** `login` is `user:password`. */
export async function startProxy(login?: string) {
  const state = {
    login,
    tunnels: [] as string[],
    forwarded: [] as string[],
    refusesTunnel: (_target: string) => false,
  };
  const admits = ({ headers }) => !state.login || headers["proxy-authorization"] === `Basic ${btoa(state.login)}`;
  const server = createServer((request, response) => {
    if (!admits(request)) return void response.writeHead(407, { "proxy-authenticate": "Basic" }).end();
    const { host, port, pathname, search } = new URL(request.url);
    state.forwarded.push(host);
    const { "proxy-authorization": _, ...headers } = request.headers;
    const options = { host: "127.0.0.1", port, path: pathname + search, method: request.method, headers };
    const onward = send(options, (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers)));
    request.pipe(onward.on("error", () => response.destroy()));
  }).on("connect", (request, socket) => {
    const status = !admits(request) ? 407 : state.refusesTunnel(request.url) ? 403 : 200;
    socket.on("error", () => {}).write(`HTTP/1.1 ${status} Answer\r\n\r\n`);
    if (status !== 200) return void socket.end();
    state.tunnels.push(request.url);
    relay(socket, request.url.split(":").at(-1));
  });
  const listening = await listen(server);
  return Object.assign(state, listening, { address: `127.0.0.1:${listening.port}` });
}

/** Puts TLS before plain servers. A process trusts it with `NODE_EXTRA_CA_CERTS` set to `certificate`. */
export function tlsFronts(...names: string[]) {
  const [key, certificate] = ["key.pem", "certificate.pem"].map((name) => join(tempFolder(), name));
  const subject = ["-subj", "/CN=test", "-addext", `subjectAltName=${names.map((name) => `DNS:${name}`)}`];
  execFileSync(
    "openssl",
    ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate, ...subject],
    {
      stdio: "ignore",
    },
  );
  const identity = { key: readFileSync(key), cert: readFileSync(certificate) };
  return {
    certificate,
    /** The address of `url`'s server under `name`, with TLS. */
    async secure(name: string, url: string): Promise<string> {
      const { protocol, port, pathname } = new URL(url);
      const front = await listen(createTlsServer(identity, (socket) => relay(socket, port)));
      return `${protocol.replace(":", "s:")}//${name}:${front.port}${pathname.replace(/\/$/, "")}`;
    },
  };
}
