import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import type { Bots } from "../../../bots/host.js";
import { SetupError } from "../../../common/errors.js";
import { within } from "../../../common/wait.js";
import type { Bus } from "../../../queue/bus.js";
import type { Environment } from "../../config/schema.js";
import type { CompactionReason } from "../../context/entries.js";
import { promptSize } from "../../context/request.js";
import type { Booking, Failure, Measurement, Meter } from "../../usage/port.js";
import { MonitorStore, type SharedCounts } from "../store/monitor.js";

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
    const path = request.url?.replace(/\/?(\?.*)?$/, "");
    const [status, body, type = PLAIN] = await answer(path).catch((err): HttpReply => {
      log.warn({ err }, "metrics were not served");
      return [500, "The log says why.\n"];
    });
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

const FAILURES: Failure[] = ["model", "turn", "flush", "compaction", "set-aside"];
const REASONS: CompactionReason[] = ["manual", "limit", "overflow", "bytes", "economy", "digest"];

/** Label values come from fixed lists and the configured models, never from a chat. */
function createRegistry() {
  const registry = new Registry();
  collectDefaultMetrics({ register: registry });
  function spec(name: string, help: string, ...labelNames: string[]) {
    return { name: `besom_${name}`, help, labelNames, registers: [registry] };
  }

  const queueDelay = new Histogram({
    ...spec("queue_delay_seconds", "From when an item is stored until a worker takes it up.", "lane"),
    buckets: [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 15, 60, 300],
  });
  const turnTime = new Histogram({
    ...spec("turn_seconds", "From a turn's start to its end, with the model, tools and approvals."),
    buckets: [0.1, 0.5, 1, 2.5, 5, 10, 20, 45, 120, 300, 900],
  });
  const calls = new Counter(spec("model_calls_total", "Model calls that were booked.", "model", "purpose"));
  const tokens = new Counter(spec("tokens_total", "Tokens that were billed.", "model", "purpose", "kind"));
  const cost = new Counter(spec("cost_dollars_total", "The cost of calls to models with a price.", "model", "purpose"));
  const cacheShare = new Gauge(spec("cache_hit_ratio", "The share of prompt tokens read from the cache.", "model"));
  const compactions = new Counter(spec("compactions_total", "Compactions that were applied.", "reason"));
  const prunes = new Counter(spec("prunes_total", "Pruning rounds that besom itself made."));
  const failures = new Counter(spec("failures_total", "Failures, by what failed.", "of"));
  const redisUp = new Gauge(spec("redis_up", "1 if Redis answered this scrape."));
  const waiting = new Gauge(spec("waiting_chats", "Chats with work waiting or under way, over all processes.", "lane"));
  const uncertain = new Counter(
    spec("uncertain_sends_total", "Sends that may have left a duplicate, over all processes.", "platform"),
  );
  // Start each series at 0: Prometheus sees no increase in one that first appears at 1, and would miss that event.
  for (const of of FAILURES) failures.inc({ of }, 0);
  for (const reason of REASONS) compactions.inc({ reason }, 0);

  const prompts = new Map<string, { all: number; cached: number }>();
  function recordCall({ model, purpose, usage, dollars }: Booking): void {
    calls.inc({ model, purpose });
    const { input, cacheRead, cacheWrite5m, cacheWrite1h, output } = usage;
    const kinds = { input, cache_read: cacheRead, cache_write_5m: cacheWrite5m, cache_write_1h: cacheWrite1h, output };
    for (const [kind, count] of Object.entries(kinds)) tokens.inc({ model, purpose, kind }, count);
    if (dollars !== undefined) cost.inc({ model, purpose }, dollars);
    const { all = 0, cached = 0 } = prompts.get(model) ?? {};
    const now = { all: all + promptSize(usage), cached: cached + cacheRead };
    prompts.set(model, now);
    if (now.all) cacheShare.set({ model }, now.cached / now.all);
  }

  return {
    contentType: registry.contentType,

    record(measured: Measurement) {
      switch (measured.kind) {
        case "queue-delay":
          return queueDelay.observe({ lane: measured.lane }, measured.ms / 1000);
        case "turn":
          return turnTime.observe(Math.max(0, measured.ms) / 1000);
        case "call":
          return recordCall(measured.booking);
        case "compaction":
          return compactions.inc({ reason: measured.reason });
        case "prune":
          return prunes.inc();
        case "failure":
          return failures.inc({ of: measured.of });
        default:
          return measured satisfies never;
      }
    },

    /** While Redis is down, the metrics that come from it are omitted instead of reported stale. */
    render(shared: SharedCounts | undefined): Promise<string> {
      redisUp.set(shared ? 1 : 0);
      waiting.reset();
      uncertain.reset();
      for (const [lane, chats] of shared?.waitingChats ?? []) waiting.set({ lane }, chats);
      for (const [platform, sends] of shared?.uncertainSends ?? []) uncertain.inc({ platform }, sends);
      return registry.metrics();
    },
  };
}
