// The whole product in this process: real Redis, the real SDKs, and fake Telegram and Anthropic servers.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { DeliveryStore } from "../../bots/store/delivery.js";
import { ChatStore } from "../../src/chat/store/store.js";
import { openBase } from "../../src/cli/wiring/base.js";
import { openChannels } from "../../src/cli/wiring/channels.js";
import { serve } from "../../src/cli/wiring/serve.js";
import { COMMANDS } from "../../src/commands/table.js";
import { createModels } from "../../src/model/registry/models.js";
import { loadConfig } from "../../src/ops/settings/load.js";
import { type FakeAnswer, type FakeRequest, startAnthropic } from "../fakes/anthropic.js";
import { startTelegram } from "../fakes/telegram.js";
import { tempFolder } from "./folder.js";
import { workIn } from "./lanes.js";
import { recordingLog } from "./log.js";
import { FLUSHED_NOTE, filler, type Kind, kindOf, summaryFor, use } from "./script.js";
import { until } from "./until.js";

export const OWNER = 100;
export const GUEST = 200;
export const MEMBER = 300;
export const GROUP = -100500;

const LANES = ["inbox", "control", "lookup", "upkeep", "consolidate", "delegate", "outbox-telegram"];

type Scripted = string | FakeAnswer;
type Bend = (kind: Kind, request: FakeRequest) => Scripted | false | undefined | Promise<Scripted | undefined>;

export type WorldOptions = {
  /** Goes under `agents.defaults`. */
  defaults?: Record<string, unknown>;
  /** Other top-level settings. */
  settings?: Record<string, unknown>;
  env?: Record<string, string | undefined>;
  /** The fake's window, and `contextTokens`. */
  window?: number;
  thinking?: boolean;
  /** Sends what is meant for Anthropic's own endpoint to the fake. */
  direct?: boolean;
  /** The address of a fake that gets what is meant for OpenAI's own endpoint. */
  openAiUrl?: string;
  /** The entry of `GROUP` in the settings. */
  group?: unknown;
};

/** Settings under which a few turns are enough to compact, and nothing compacts for the sake of cost. */
export const smallTail = (compaction = {}, defaults = {}) => ({
  defaults: { economy: { enabled: false }, compaction: { keepRecentTokens: 1000, ...compaction }, ...defaults },
});

/** It is closed when the test ends, which fails if any request broke a rule of the API. */
export async function startWorld({
  defaults,
  settings,
  env,
  window = 200_000,
  thinking,
  direct,
  openAiUrl,
  group = GROUP,
}: WorldOptions = {}) {
  const root = tempFolder();
  const [telegram, anthropic] = await Promise.all([startTelegram(), startAnthropic({ window, thinking })]);
  const channel = { apiRoot: telegram.url, owners: [OWNER], allowFrom: [GUEST], groups: [group], sendsPerSecond: 0 };
  const written = { agents: { defaults: { contextTokens: window, ...defaults } }, channels: { telegram: channel } };
  writeFileSync(join(root, "config.json5"), JSON.stringify({ ...written, ...settings }));
  const environment = {
    PATH: process.env.PATH,
    BESOM_HOME: root,
    HF_HUB_OFFLINE: "1",
    TELEGRAM_BOT_TOKEN: telegram.token,
    ANTHROPIC_API_KEY: "sk-ant-test-key",
    ANTHROPIC_BASE_URL: direct ? undefined : anthropic.url,
    ...env,
  };
  const fakes = { "https://api.anthropic.com": anthropic.url, "https://api.openai.com": openAiUrl };
  const divert = (url) => String(url).replace(/^https:\/\/[^/]+/, (origin) => fakes[origin] ?? origin);
  const toFake = (url, init) => fetch(divert(url), init);
  const log = recordingLog();
  const realNow = Date.now;
  let aheadMs = 0;
  let seed = 0;

  async function boot() {
    const config = loadConfig(environment);
    const base = await openBase(config, log);
    const models = createModels({ ...config, log, fetch: toFake });
    const serving = await serve(base, { commands: COMMANDS, channels: await openChannels(config, log), models });
    return { base, serving, store: new ChatStore(base.bus.redis, config.home) };
  }
  let running = await boot();

  const workspace = join(root, "workspace");
  const world = {
    telegram,
    anthropic,
    log,
    root,
    workspace,
    /** The answers to the next turn requests, in order. With none left, the model says "OK.". */
    script: [] as Scripted[],
    /** Answers in the script's place, wherever it gives something. */
    bend: undefined as Bend | undefined,
    get redis() {
      return running.base.bus.redis;
    },
    get running() {
      return { ...running, shell: environment };
    },
    get store() {
      return running.store;
    },

    requests: (kind: Kind) => anthropic.requests.filter((request) => kindOf(request) === kind),
    shown: (pattern: RegExp) => telegram.messages.filter(({ text }) => pattern.test(text)),
    sees: (pattern: RegExp) => world.delivered(() => world.shown(pattern).at(-1), `a message like ${pattern}`),
    /** As `sees`, for a reply that is still being written. */
    seesPreview: (pattern: RegExp) => until(() => world.shown(pattern).at(-1), `a preview like ${pattern}`),
    logged: (message: string) => log.lines.filter(({ msg }) => msg === message),

    /** Waits until `find` gives a message that is not a preview. A preview shows a reply before it is whole or stored. */
    delivered: (find, what, platform = "telegram") =>
      until(async () => {
        const message = find();
        if (!message) return undefined;
        const previews = await new DeliveryStore(world.redis).previews(platform);
        const isPreview = previews.some(({ ref }) => !ref || ref.split(":")[0] === String(message.id));
        return !isPreview && find() === message && message;
      }, what),

    /** Waits until every update is handled, and no lane has anything to do. A turn may still await an approval. */
    async idle() {
      await until(async () => {
        if (telegram.unconfirmed.length) return false;
        const { due, held } = await workIn(world.redis, LANES, 11_000);
        return due + held === 0;
      }, "besom to be idle");
    },

    /** Sends a message or a command, and resolves to the first message that is sent or edited after it and matches. */
    async send(text, { user = OWNER, extra = {}, awaits = /./ } = {}) {
      const at = performance.now();
      telegram.say(user, text, extra);
      return world.delivered(
        () => telegram.messages.find((each) => each.at > at && awaits.test(each.text)),
        `an answer to ${text}`,
      );
    },

    /** One whole turn, in which the model gives `steps` and then `reply`. Resolves to its last request. */
    async ask(text, { steps = [], reply = `Reply ${++seed}.`, user = OWNER, extra = {} } = {}): Promise<FakeRequest> {
      world.script.push(...steps, reply);
      const at = performance.now();
      telegram.say(user, text, extra);
      const isReply = (each) => each.at > at && each.text.includes(reply.slice(-20).trim());
      await world.delivered(() => telegram.messages.find(isReply), `the reply to ${text?.slice(0, 40)}`);
      return world.requests("turn").at(-1);
    },

    /** One whole turn, whose reply Telegram refuses. */
    async refuseReply(user = OWNER) {
      await world.idle();
      const refusal = { error_code: 403, description: "Forbidden: bot was blocked by the user" };
      telegram.fault = (method, { chat_id }) => /Message/.test(method) && Number(chat_id) === user && refusal;
      telegram.say(user, "Are you there?");
      await world.idle();
      telegram.fault = undefined;
    },

    /** Adds turns of about 750 tokens each. Resolves to the word with which each question starts, and a space. */
    async fill(turns) {
      const marks: string[] = [];
      for (let turn = 0; turn < turns; turn++) {
        marks.push(`topic${++seed} `);
        await world.ask(filler(1500, seed), { reply: filler(1500, seed + 10_000) });
      }
      return marks;
    },

    /** Resolves to the outcome's text. */
    compact: async (text = "/compact") => (await world.send(text, { awaits: /complete|failed|Nothing to/ })).text,
    status: async (user = OWNER) => (await world.send("/status", { user, awaits: /Compactions/ })).text,
    compactions: async () => Number((await world.status()).match(/Compactions: (\d+)/)[1]),

    /** The state of the chat that was written to last. */
    async state() {
      const states = await Promise.all((await world.store.chatIds()).map((id) => world.store.state(id)));
      return states.sort((a, b) => a.activeAt - b.activeAt).at(-1);
    },
    /** That chat's whole session, or another of its sessions. */
    async transcript(session?) {
      const { chat, session: current } = await world.state();
      const { logs } = await world.store.logs(chat.id);
      const { session: number, lastSeq } = logs.find((each) => each.session === (session ?? current.number));
      return world.store.read(chat.id, number, 1, lastSeq);
    },

    /** Writes a file into the owner's workspace, and returns its name. */
    file(name, content) {
      mkdirSync(dirname(join(workspace, name)), { recursive: true });
      writeFileSync(join(workspace, name), content);
      return name;
    },
    read: (name) => readFileSync(join(workspace, name), "utf8"),
    notes() {
      mkdirSync(join(workspace, "memory"), { recursive: true });
      return readdirSync(join(workspace, "memory"))
        .map((name) => world.read(`memory/${name}`))
        .join("\n");
    },

    /** Moves `Date.now` on, for besom and the fakes alike. Timers do not move. */
    skip(ms) {
      aheadMs += ms;
      Date.now = () => realNow() + aheadMs;
    },

    /** Stops besom and its Redis, cutting off whatever runs, and starts them again. */
    async restart(meanwhile = () => {}) {
      await stop();
      await meanwhile();
      running = await boot();
    },
  };

  anthropic.respond = async (request) => {
    const kind = kindOf(request);
    const bent = await world.bend?.(kind, request);
    if (bent) return bent;
    if (kind === "flush") return use("remember", { note: FLUSHED_NOTE });
    if (kind === "summary") return summaryFor(request);
    return (kind === "turn" && world.script.shift()) || "OK.";
  };

  async function stop() {
    await running.serving.close(0);
    await running.base.close();
  }
  onTestFinished(async () => {
    await stop();
    Date.now = realNow;
    await Promise.all([telegram.close(), anthropic.close()]);
    const invalid = anthropic.requests.find((request) => request.invalid);
    if (invalid) throw new Error(`A ${kindOf(invalid)} request was invalid: ${invalid.invalid}`);
  });
  return world;
}
