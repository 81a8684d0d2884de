import { z } from "zod";
import { BOT_PLATFORMS, BOTS, type BotPlatform } from "../../bots/platforms.js";
import type { BotDescriptor, IdFormat } from "../../bots/port/descriptor.js";
import type { GroupSettings } from "../../bots/port/groups.js";
import { count, nonBlank, section } from "./values.js";

/** Ids are compared as strings, since Discord's do not fit in a number. */
function readId(format: IdFormat, value: string | number, context: z.core.$RefinementCtx): string {
  const refuse = (message: string) => {
    context.addIssue({ code: "custom", message });
    return z.NEVER;
  };
  if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER) {
    return refuse("is too long for a number and has lost its last digits: put the id in quotes");
  }
  const text = String(value).trim();
  return (
    format.parse(text) ??
    refuse(
      /^@?[a-z][\w.]*$/i.test(text)
        ? `must be a ${format.name}, since a username can pass to someone else: write to the bot, and it tells you the id`
        : `must be a ${format.name}, such as ${format.example}`,
    )
  );
}

const idIn = (format: IdFormat) =>
  z.union([z.string(), z.number()]).transform((value, context) => readId(format, value, context));

const groupIn = (format: IdFormat) =>
  z
    .union([
      z.string(),
      z.number(),
      z.strictObject({
        id: idIn(format).describe("The group's id. A group with no settings may be listed by its id alone."),
        requireMention: z
          .boolean()
          .optional()
          .describe("`false` has every message answered, not only those for the bot."),
        memberTools: z.boolean().optional().describe("`true` lets members set reminders and keep lists."),
      }),
    ])
    .transform(
      (value, context): GroupSettings => (typeof value === "object" ? value : { id: readId(format, value, context) }),
    );

function channel({ apiRoot, tokenVariable, ids: format }: BotDescriptor) {
  const ids = z.array(idIn(format)).default([]);
  return section({
    owners: ids.describe("Users with every right. The first one's private chat shares the main workspace."),
    allowFrom: ids.describe("Other users who are answered."),
    groups: z
      .array(groupIn(format))
      .default([])
      .describe("Groups, channels or servers in which anyone who addresses the bot is answered."),
    names: z
      .array(nonBlank.regex(/[^@]/, "must be a name"))
      .default([])
      .describe("What the bot is called in groups. A message with one of these words is answered like a mention."),
    apiRoot: z
      .url({ protocol: /^https?$/, error: "must be an http or https address" })
      .transform((url) => url.replace(/\/+$/, ""))
      .prefault(apiRoot)
      .describe("Where the platform's API is."),
    botToken: nonBlank.optional().describe(`The bot's token, unless \`${tokenVariable}\` holds it.`),
    sendsPerSecond: count
      .optional()
      .describe("The most sends a second, to all chats. By default the platform's limit; 0 lifts it."),
  });
}

const sections = BOT_PLATFORMS.map((platform) => [platform, channel(BOTS[platform])]);
const byPlatform: Record<BotPlatform, ReturnType<typeof channel>> = Object.fromEntries(sections);
export const channels = section(byPlatform);
