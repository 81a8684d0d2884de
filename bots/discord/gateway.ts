// The socket to Discord. discord.js keeps it alive and resumes it. This file retries the first connection, explains
// permanent refusals, and closes cleanly.
import { once } from "node:events";
import {
  Client,
  DiscordjsErrorCodes,
  Events,
  GatewayCloseCodes,
  type GatewayDispatchPayload,
  GatewayIntentBits,
  Options,
  SimpleShardingStrategy,
} from "discord.js";
import { proxyProblem, SetupError } from "../../common/errors.js";
import { backOffMs, pause, within } from "../../common/wait.js";
import type { BotOptions } from "../port/descriptor.js";
import { causeOf } from "./api.js";

const CLOSE_WITHIN_MS = 1000;
export const PORTAL = "https://discord.com/developers/applications";

export const BAD_TOKEN = `Discord refused DISCORD_BOT_TOKEN. Make a new one at ${PORTAL}, under Bot, Reset Token.`;
const REFUSALS: Record<number, string> = {
  [GatewayCloseCodes.AuthenticationFailed]: BAD_TOKEN,
  [GatewayCloseCodes.DisallowedIntents]: `Discord refused the login: the bot lacks the Message Content intent. Turn it on at ${PORTAL}, under Bot, Privileged Gateway Intents, and start besom again.`,
  [GatewayCloseCodes.ShardingRequired]:
    "Discord refused the login: the bot is in too many servers for one connection. Give besom a bot of its own.",
};

const INTENTS = [
  GatewayIntentBits.Guilds,
  GatewayIntentBits.GuildMessages,
  GatewayIntentBits.GuildMessageReactions,
  GatewayIntentBits.DirectMessages,
  GatewayIntentBits.DirectMessageReactions,
  GatewayIntentBits.MessageContent,
];

/** besom reads raw events, so discord.js only needs to cache servers, roles and channels. */
const UNCACHED = {
  ApplicationCommandManager: 0,
  AutoModerationRuleManager: 0,
  GuildEmojiManager: 0,
  GuildMemberManager: 0,
  GuildMessageManager: 0,
  GuildScheduledEventManager: 0,
  GuildStickerManager: 0,
  DMMessageManager: 0,
  MessageManager: 0,
  PresenceManager: 0,
  ReactionManager: 0,
  StageInstanceManager: 0,
  ThreadMemberManager: 0,
  UserManager: 0,
  VoiceStateManager: 0,
};

type GatewayOptions = BotOptions & {
  signal: AbortSignal;
  handle(packet: GatewayDispatchPayload, client: Client): void;
  connection(problem: string | undefined): void;
};

/** Runs until the signal aborts, and rejects with a `SetupError` if Discord refuses the bot for good. */
export async function runGateway(options: GatewayOptions): Promise<void> {
  const { signal, connection } = options;
  for (let failures = 1; !signal.aborted; failures++) {
    try {
      await connect(options);
    } catch (error) {
      if (error instanceof SetupError) throw error;
      connection(`the gateway could not be opened (${causeOf(error)})`);
      await pause(backOffMs(failures), signal);
    }
  }
}

async function connect({ token, apiRoot, log, signal, handle, connection }: GatewayOptions): Promise<void> {
  let preventReconnects = () => {};
  const client = new Client({
    intents: INTENTS,
    makeCache: Options.cacheWithLimits(UNCACHED),
    rest: { api: apiRoot, retries: 0 },
    ws: {
      buildStrategy(manager) {
        // A shard destroyed between two attempts still reconnects. Each attempt starts with this call, so make it hang.
        preventReconnects = () => {
          manager.options.retrieveSessionInfo = () => new Promise(() => {});
        };
        return new SimpleShardingStrategy(manager);
      },
    },
  });
  let socketProblem: string | undefined;
  const over = new AbortController();
  client.on(Events.Raw, (packet) => over.signal.aborted || handle(packet, client));
  client.on(Events.Error, (error) => log.warn({ reason: causeOf(error) }, "Discord client error"));
  client.on(Events.ShardError, (error) => {
    log.debug({ reason: causeOf(error) }, "Discord socket error");
    socketProblem = proxyProblem(error);
  });
  client.on(Events.ShardReconnecting, () => {
    if (!over.signal.aborted) connection(socketProblem ?? "the gateway's socket has closed");
    socketProblem = undefined;
  });
  client.on(Events.ShardReady, () => connection(undefined));
  client.on(Events.ShardResume, () => connection(undefined));

  try {
    await new Promise((end, fail) => {
      once(signal, "abort", { signal: over.signal }).then(end, end);
      client.on(Events.ShardDisconnect, ({ code }) => {
        fail(new SetupError(REFUSALS[code] ?? `Discord refused the login with code ${code}. Update besom.`));
      });
      client.login(token).catch((error) => {
        fail(error?.code === DiscordjsErrorCodes.TokenInvalid ? new SetupError(BAD_TOKEN) : error);
      });
    });
  } finally {
    over.abort();
    preventReconnects();
    await within(CLOSE_WITHIN_MS, client.destroy());
  }
}
