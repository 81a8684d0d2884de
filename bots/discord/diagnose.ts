// Discord's checks for `besom doctor`.
import {
  type APIApplication,
  type APIChannel,
  ApplicationFlags,
  ChannelType,
  PermissionFlagsBits,
  type RESTGetAPICurrentUserGuildsResult,
  Routes,
} from "discord.js";
import type { Diagnosis } from "../port/adapter.js";
import type { Access } from "../port/host.js";
import { type DiscordApi, ifRefused } from "./api.js";
import { PORTAL } from "./gateway.js";

const { Administrator, ViewChannel, ReadMessageHistory } = PermissionFlagsBits;
const UNHEARD = "it hears no mentions, names, other talk or reactions";

export async function* diagnoseDiscord(
  api: DiscordApi,
  { flags }: APIApplication,
  { groups }: Access,
  deadline: () => AbortSignal,
): AsyncIterable<Diagnosis> {
  const { GatewayMessageContent, GatewayMessageContentLimited } = ApplicationFlags;
  const howToFix = `Turn it on at ${PORTAL}, under Bot, Privileged Gateway Intents.`;
  yield flags & (GatewayMessageContent | GatewayMessageContentLimited)
    ? { level: "ok", text: "The Message Content intent is on." }
    : {
        level: "fault",
        text: `The Message Content intent is off, so the bot can read no talk, and cannot log in. ${howToFix}`,
      };
  if (groups.length === 0) return;

  const servers = await api.call<RESTGetAPICurrentUserGuildsResult>("get", Routes.userGuilds(), { signal: deadline() });
  for (const { id } of groups) {
    const server = servers.find((each) => each.id === id);
    if (server) {
      yield ofServer(id, BigInt(server.permissions));
      continue;
    }
    // Discord refuses this for a channel that the bot may not view.
    const asked = api.call<APIChannel>("get", Routes.channel(id), { signal: deadline() });
    const channel = await asked.catch(ifRefused(undefined));
    yield channel
      ? {
          level: "ok",
          text: `It can view ${channel.type === ChannelType.GuildCategory ? "category" : "channel"} ${id}.`,
        }
      : {
          level: "warning",
          text: `The bot cannot view ${id}, so ${UNHEARD} there. Add it to the server, give it View Channel, or check the id.`,
        };
  }
}

/** These are the rights of the bot's roles. A channel may grant more or fewer. */
function ofServer(id: string, permissions: bigint): Diagnosis {
  const lacks = (right: bigint) => (permissions & (right | Administrator)) === 0n;
  const warning = (right: string, loss: string): Diagnosis => ({
    level: "warning",
    text: `In server ${id} the bot lacks ${right}, so ${loss}, except in channels that grant it. Give its role that right.`,
  });
  if (lacks(ViewChannel)) return warning("View Channels", UNHEARD);
  if (lacks(ReadMessageHistory)) {
    return warning("Read Message History", "it sees neither what a thread was made from nor what it missed while down");
  }
  return { level: "ok", text: `It can read in server ${id}.` };
}
