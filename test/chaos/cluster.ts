// besom's processes, a Redis that syncs every write, and the fake platforms and model, all on this machine.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Redis } from "ioredis";
import { laneTable } from "../../queue/bus.js";
import { findServerProgram } from "../../queue/local/program.js";
import { ChatStore } from "../../src/chat/store/store.js";
import { Home } from "../../src/config/home.js";
import { startAnthropic } from "../fakes/anthropic.js";
import { startDiscord } from "../fakes/discord.js";
import { startTelegram } from "../fakes/telegram.js";
import { workIn } from "../support/lanes.js";
import { type RunningProcess, startProcess } from "../support/process.js";
import { until } from "../support/until.js";
import { type Cable, layCable } from "./cable.js";

const API_KEY = "sk-ant-cluster-key-0123456789";
/** For a machine that is busy with other tests. */
export const START_LIMIT_MS = 90_000;
const REDIS_SETTINGS = "--port 0 --unixsocket redis.sock --appendonly yes --appendfsync always".split(" ");
const WORK_LANES = Object.entries(laneTable(["telegram", "discord"])).flatMap(([lane, holdsWork]) =>
  holdsWork ? lane : [],
);

export type Role = "bots" | "worker" | "both";
/** A place in which a process runs, and is started again. */
export type Node = { role: Role; cable: Cable; process: RunningProcess; start(): Promise<void> };

export type ClusterOptions = {
  program: string;
  folder: string;
  /** Each platform's lists. Discord runs only if it has some. */
  access: { telegram: object; discord?: object };
  settings?: object;
  env?: NodeJS.ProcessEnv;
  model?: Parameters<typeof startAnthropic>[0];
};

export async function startCluster({ program, folder, access, settings, env, model }: ClusterOptions) {
  const [telegram, discord, anthropic] = await Promise.all([startTelegram(), startDiscord(), startAnthropic(model)]);
  const home = new Home(join(folder, "home"));
  const channels = {
    telegram: { ...access.telegram, apiRoot: telegram.url, sendsPerSecond: 0 },
    discord: { ...access.discord, apiRoot: discord.url, sendsPerSecond: 0 },
  };
  mkdirSync(home.root, { recursive: true });
  writeFileSync(home.settingsFile, JSON.stringify({ ...settings, channels }));

  const startRedis = () => startProcess(findServerProgram(), [...REDIS_SETTINGS, "--save", ""], { cwd: folder });
  let server = startRedis();
  const socket = join(folder, "redis.sock");
  const redis = new Redis(socket, { maxRetriesPerRequest: null, retryStrategy: () => 20, maxLoadingRetryTime: 50 });
  await redis.on("error", () => {}).ping();

  const nodes: Node[] = [];
  /** All that ever ran, for their logs. */
  const processes: RunningProcess[] = [];

  async function add(role: Role): Promise<Node> {
    const cable = await layCable(socket);
    const environment = {
      PATH: process.env.PATH,
      BESOM_HOME: home.root,
      HF_HUB_OFFLINE: "1",
      REDIS_URL: cable.url,
      TELEGRAM_BOT_TOKEN: telegram.token,
      DISCORD_BOT_TOKEN: access.discord && discord.token,
      ANTHROPIC_API_KEY: API_KEY,
      ANTHROPIC_BASE_URL: anthropic.url,
      ...env,
    };
    const args = [program, "start", ...(role === "both" ? [] : ["--role", role])];
    const node = { role, cable } as Node;
    // As a supervisor would, it tries again if Redis is away at the start.
    node.start = async () => {
      for (let attempt = 1; ; attempt++) {
        const started = startProcess(process.execPath, args, { env: environment, cwd: folder });
        node.process = started;
        processes.push(started);
        await until(
          () => started.logged("besom is running") || !started.isRunning(),
          `the ${role} process to start`,
          START_LIMIT_MS,
        );
        if (started.isRunning()) return;
        await started.exited;
        const said = started.output.join("\n");
        if (attempt === 30 || !said.includes("cannot be reached")) throw new Error(said);
      }
    };
    nodes.push(node);
    await node.start();
    return node;
  }

  return {
    telegram,
    discord,
    anthropic,
    home,
    redis,
    store: new ChatStore(redis, home),
    secrets: [API_KEY, telegram.token, discord.token],
    nodes,
    processes,
    add,
    killRedis: () => server.stop(),
    async reviveRedis() {
      server = startRedis();
      await redis.ping();
    },
    /** The bots process that last began to poll Telegram. */
    leader(): Node | undefined {
      const since = ({ process }: Node) =>
        process.lines.findLast(({ msg, platform }) => msg === "listening" && platform === "telegram")?.time ?? 0;
      return nodes.filter((node) => node.process.isRunning() && since(node)).sort((a, b) => since(b) - since(a))[0];
    },
    /** No update is unconfirmed, and no lane has work. */
    async isIdle(): Promise<boolean> {
      if (telegram.unconfirmed.length) return false;
      return (await workIn(redis, WORK_LANES, 15_000)).due === 0;
    },
    async close() {
      redis.disconnect();
      await Promise.all([server, ...processes].map((each) => each.stop()));
      for (const { cable } of nodes) cable.close();
      await Promise.all([telegram.close(), discord.close(), anthropic.close()]);
    },
  };
}

export type Cluster = Awaited<ReturnType<typeof startCluster>>;
