import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { serveMetrics } from "../../../src/ops/metrics/server.js";
import { startAnthropic } from "../../fakes/anthropic.js";
import { startTelegram } from "../../fakes/telegram.js";
import { tempFolder } from "../../support/folder.js";
import { startProcess } from "../../support/process.js";
import { startRedis } from "../../support/redis.js";
import { until } from "../../support/until.js";
import { openHome, useCommandLine } from "../../support/verbs.js";

const besom = useCommandLine();

async function get(port, path) {
  const response = await fetch(`http://127.0.0.1:${port}${path}`);
  return { status: response.status, text: await response.text() };
}

/** Runs the command of the image's HEALTHCHECK, and resolves to its exit code. */
function checkAsDocker(port) {
  const dockerfile = readFileSync(new URL("../../../Dockerfile", import.meta.url), "utf8");
  const [, ...words] = JSON.parse(/^HEALTHCHECK.*\n\s*CMD (.*)/m.exec(dockerfile)[1]);
  return startProcess(process.execPath, words, { env: { BESOM_METRICS_PORT: String(port) } }).exited;
}

async function serving(env = {}) {
  const home = await openHome(undefined, { BESOM_METRICS_PORT: "0", ...env });
  const metrics = await serveMetrics(home);
  onTestFinished(() => metrics.close());
  return { home, metrics, ...home.log.lines.find(({ port }) => port) };
}

test("a running besom is healthy, counts its turns without naming a chat, and keeps its port to itself", async () => {
  const [telegram, anthropic] = await Promise.all([startTelegram(), startAnthropic({})]);
  anthropic.respond = () => "OK.";
  const root = tempFolder();
  writeFileSync(
    join(root, "config.json5"),
    JSON.stringify({ channels: { telegram: { apiRoot: telegram.url, owners: [100] } } }),
  );
  const env = {
    TELEGRAM_BOT_TOKEN: telegram.token,
    ANTHROPIC_API_KEY: "sk-ant-test-key",
    ANTHROPIC_BASE_URL: anthropic.url,
  };
  const running = startProcess(process.execPath, [besom.program(), "start"], {
    env: { ...env, PATH: process.env.PATH, BESOM_HOME: root, BESOM_METRICS_PORT: "0" },
  });
  onTestFinished(async () => {
    await running.stop();
    await Promise.all([telegram.close(), anthropic.close()]);
  });
  const { host, port } = await until(() => running.logged("serving /healthz and /metrics"));
  expect(host).toBe("127.0.0.1");
  for (const count of [1, 2]) {
    telegram.say(100, "hello");
    await until(async () => (await get(port, "/metrics")).text.includes(`besom_turn_seconds_count ${count}`));
  }
  const { text } = await get(port, "/metrics");
  const value = (series) => Number(new RegExp(`^besom_${series} (.*)`, "m").exec(text)?.[1]);
  const cached = anthropic.requests.reduce((sum, { usage }) => sum + usage.cache_read_input_tokens, 0);
  expect(value('queue_delay_seconds_count{lane="inbox"}')).toBe(2);
  expect(value('tokens_total{.*purpose="reply",kind="cache_read"}')).toBe(cached);
  expect(value("cache_hit_ratio{.*}")).toBeCloseTo(
    cached / (anthropic.requests[0].tokens + anthropic.requests[1].tokens),
  );
  expect(value("cost_dollars_total{.*}")).toBeGreaterThan(0);
  expect(text).not.toMatch(/telegram-\w{6}/);
  expect(await checkAsDocker(port)).toBe(0);

  const second = await besom(root, ["start", "--role", "bots"], { ...env, BESOM_METRICS_PORT: String(port) });
  expect([second.code, second.err]).toEqual([1, expect.stringMatching(/^besom: .*port is in use.*\n$/)]);
  expect(await running.stop("SIGTERM")).toBe(0);
});

test("health says what is wrong, and metrics are still served while Redis is away", async () => {
  const server = await startRedis();
  onTestFinished(() => server.close());
  const { home, metrics, port } = await serving({ REDIS_URL: server.url });
  expect(await get(port, "/healthz")).toEqual({ status: 503, text: "besom is starting.\n" });
  metrics.started({ healthy: () => false });
  expect(await get(port, "/healthz")).toEqual({ status: 503, text: expect.stringContaining("No bot") });
  expect(await checkAsDocker(port)).toBe(1);
  metrics.started(undefined);
  expect((await get(port, "/healthz?from=probe")).status).toBe(200);

  process.kill(Number(/process_id:(\d+)/.exec(await server.redis.info())[1]), "SIGKILL");
  await until(() => home.redis.status !== "ready");
  expect(await get(port, "/healthz")).toEqual({ status: 503, text: "Redis does not answer.\n" });
  expect((await get(port, "/metrics")).text).toContain("besom_redis_up 0");
  await server.revive();
  await until(async () => (await get(port, "/healthz")).status === 200);
});

test("compactions, prunes, failures, waiting chats and uncertain sends are counted, and timers are not", async () => {
  const { home, metrics, port } = await serving();
  metrics.meter({ kind: "compaction", reason: "limit" });
  metrics.meter({ kind: "prune" });
  metrics.meter({ kind: "failure", of: "flush" });
  await Promise.all([
    home.bus.lane("inbox").push("a", "1", {}),
    home.bus.lane("inbox").push("a", "2", {}),
    home.bus.lane("inbox").push("b", "1", {}),
  ]);
  await home.redis.zadd(home.bus.lane("inbox").dueKey, Date.now() + 3_600_000, "c");
  await home.redis.set("besom:uncertain-sends:telegram", 3);
  await get(port, "/metrics");
  expect((await get(port, "/metrics")).text.split("\n")).toEqual(
    expect.arrayContaining([
      'besom_compactions_total{reason="limit"} 1',
      "besom_prunes_total 1",
      'besom_failures_total{of="flush"} 1',
      'besom_failures_total{of="turn"} 0',
      'besom_waiting_chats{lane="inbox"} 2',
      'besom_uncertain_sends_total{platform="telegram"} 3',
    ]),
  );
  await expect(serveMetrics({ ...home, env: { BESOM_METRICS_PORT: "localhost:9464" } })).rejects.toThrow(
    "port's number",
  );
});
