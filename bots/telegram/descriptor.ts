import { type BotDescriptor, NUMERIC_IDS } from "../port/descriptor.js";

export const telegram: BotDescriptor = {
  name: "Telegram",
  maxFileBytes: 50 * 2 ** 20,
  tokenVariable: "TELEGRAM_BOT_TOKEN",
  tokenSource: "send /newbot to https://t.me/BotFather",
  apiRoot: "https://api.telegram.org",
  ids: NUMERIC_IDS,
  listeningConsumes: true,
  open: async (options) => new (await import("./adapter.js")).TelegramAdapter(options),
};
