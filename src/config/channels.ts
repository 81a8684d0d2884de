import { z } from "zod";
import { count, section } from "./values.js";

export const BOT_PLATFORMS = ["telegram", "discord"] as const;
export type BotPlatform = (typeof BOT_PLATFORMS)[number];

export const TOKEN_VARIABLES = { telegram: "TELEGRAM_BOT_TOKEN", discord: "DISCORD_BOT_TOKEN" } as const;

/** Ids are compared as strings, since Discord's do not fit in a number. */
const id = z.union([z.string(), z.number()]).transform((value, context) => {
  const refuse = (message: string) => {
    context.addIssue({ code: "custom", message });
    return z.NEVER;
  };
  if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER) {
    return refuse("is too long for a number and has lost its last digits: put the id in quotes");
  }
  const text = String(value).trim();
  if (/^-?\d+$/.test(text)) return BigInt(text).toString();
  return refuse(
    /^@?[a-z][\w.]*$/i.test(text)
      ? "must be a numeric id, since a username can pass to someone else: write to the bot, and it tells you the id"
      : "must be a numeric id, such as 123456789",
  );
});

const ids = z.array(id).default([]);

const channel = (apiRoot: string, tokenVariable: string) =>
  section({
    owners: ids.describe("Users with every right. The first one's private chat shares the main workspace."),
    allowFrom: ids.describe("Other users who are answered."),
    groups: ids.describe("Groups, channels or servers in which anyone who addresses the bot is answered."),
    apiRoot: z
      .url({ protocol: /^https?$/, error: "must be an http or https address" })
      .transform((url) => url.replace(/\/+$/, ""))
      .prefault(apiRoot)
      .describe("Where the platform's API is."),
    botToken: z.string().trim().min(1).optional().describe(`The bot's token, unless \`${tokenVariable}\` holds it.`),
    sendsPerSecond: count
      .optional()
      .describe("The most sends a second, to all chats. By default the platform's limit; 0 lifts it."),
  });

export const channels = section({
  telegram: channel("https://api.telegram.org", TOKEN_VARIABLES.telegram),
  discord: channel("https://discord.com/api", TOKEN_VARIABLES.discord),
});
