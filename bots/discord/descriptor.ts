import { type BotDescriptor, NUMERIC_IDS } from "../port/descriptor.js";

export const discord: BotDescriptor = {
  name: "Discord",
  maxFileBytes: 10 * 2 ** 20,
  tokenVariable: "DISCORD_BOT_TOKEN",
  tokenSource: "open your application at https://discord.com/developers/applications, then Bot, Reset Token",
  apiRoot: "https://discord.com/api",
  ids: NUMERIC_IDS,
  open: async (options) => new (await import("./adapter.js")).DiscordAdapter(options),
};
