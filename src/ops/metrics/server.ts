import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { Bots } from "../../../bots/host.js";
import { SetupError } from "../../../common/errors.js";
import { within } from "../../../common/wait.js";
import type { Bus } from "../../../queue/bus.js";
import type { Environment } from "../../config/schema.js";
import type { Meter } from "../../usage/port.js";
import { MonitorStore } from "../store/monitor.js";
import { createRegistry } from "./registry.js";

/** Well within the time that a container's health check allows. */
const REDIS_TIMEOUT_MS = 2000;
const PLAIN = "text/plain; charset=utf-8";

export type Metrics = {
  meter: Meter;
  /** Until this is called, the process is not healthy. */
  started(bots: Pick<Bots, "healthy"> | undefined): void;
  close(): void;
};

type HttpReply = [status: number, body: string, type?: string];

export async function serveMetrics({ env, bus }: { env: Environment; bus: Bus }): Promise<Metrics> {
  const { BESOM_METRICS_PORT: port = "", BESOM_METRICS_HOST: host = "127.0.0.1" } = env;
  if (!/^\d{1,5}$/.test(port) || Number(port) > 65_535) {
    throw new SetupError(
      "BESOM_METRICS_PORT must be a port's number, such as 9464. The address goes in BESOM_METRICS_HOST.",
    );
  }
  const { log } = bus;
  const monitor = new MonitorStore(bus.redis);
  const registry = createRegistry();
  let running: { bots: Pick<Bots, "healthy"> | undefined } | undefined;

  /** Undefined if Redis is down or slow. Its client queues commands during an outage, and a probe must not hang. */
  async function ifRedisAnswers<Reply>(read: () => Promise<Reply>): Promise<Reply | undefined> {
    if (!monitor.isConnected) return undefined;
    return within(REDIS_TIMEOUT_MS, read()).catch(() => undefined);
  }

  async function answer(path: string | undefined): Promise<HttpReply> {
    if (path === "/metrics")
      return [200, await registry.render(await ifRedisAnswers(() => monitor.sharedCounts())), registry.contentType];
    if (path !== "/healthz") return [404, "There are /healthz and /metrics.\n"];
    if (!running) return [503, "besom is starting.\n"];
    if (!(await ifRedisAnswers(() => monitor.ping()))) return [503, "Redis does not answer.\n"];
    return running.bots?.healthy() === false ? [503, "No bot is signed in and connected.\n"] : [200, "ok\n"];
  }

  const server = createServer(async (request, response) => {
    const [status, body, type = PLAIN] = await answer(request.url?.replace(/\/?(\?.*)?$/, "")).catch(
      (err): HttpReply => {
        log.warn({ err }, "metrics were not served");
        return [500, "The log says why.\n"];
      },
    );
    response.writeHead(status, { "content-type": type, "cache-control": "no-store" }).end(body);
  });
  await once(server.listen(Number(port), host.replace(/^\[(.*)\]$/, "$1")), "listening").catch((cause) => {
    const problem =
      cause.code === "EADDRINUSE"
        ? "the port is in use. Give each besom process its own BESOM_METRICS_PORT."
        : `${cause.code}. Check BESOM_METRICS_HOST and BESOM_METRICS_PORT.`;
    throw new SetupError(`Metrics cannot be served on ${host}:${port}: ${problem}`, { cause });
  });
  server.on("error", (err) => log.warn({ err }, "metrics server error"));
  log.info({ host, port: (server.address() as AddressInfo).port }, "serving /healthz and /metrics");

  return {
    meter(measurement) {
      try {
        registry.record(measurement);
      } catch (err) {
        log.debug({ err }, "measurement dropped");
      }
    },
    started(bots) {
      running = { bots };
    },
    close: () => server.close().closeAllConnections(),
  };
}
