import { TelegramAdapter } from "../../../bots/telegram/adapter.js";
import { BOT, chatOf, type FakeTelegram, startTelegram } from "../../fakes/telegram.js";
import { silentLog } from "../../support/log.js";
import { until } from "../../support/until.js";
import { useHost } from "../harness.js";

export const OWNER = 1000;
export const SECOND_OWNER = 1002;
export const GUEST = 1001;
export const GROUP = -100123;
export const inGroup = { chat: chatOf(GROUP) };
export const mention = (text: string) => `@${BOT.username} ${text}`;
export const BAD_GATEWAY = { error_code: 502, description: "Bad Gateway" };

/** The host with the real Telegram adapter, against the fake. Call it once in a file. */
export function useTelegram() {
  const host = useHost();
  let greetings = 0;

  async function fake() {
    const telegram = await startTelegram();
    host.afterTest(telegram.close);
    return telegram;
  }

  const channel = (telegram: FakeTelegram, token = telegram.token) => ({
    adapter: new TelegramAdapter({ token, apiRoot: telegram.url, log: silentLog }),
    access: { owners: [`${OWNER}`, `${SECOND_OWNER}`], allowFrom: [`${GUEST}`], groups: [{ id: `${GROUP}` }] },
  });

  /** Given a fake, it starts one more process on it. */
  async function start(given?: FakeTelegram, options = {}) {
    const telegram = given ?? (await fake());
    const running = await host.start({ ...channel(telegram), ...options });
    if (!given) await until(() => telegram.polls);
    const find = (text: string) =>
      until(async () => (await running.stored()).find((item) => item.text?.includes(text)));
    return {
      ...running,
      telegram,
      find,
      calls: (method: string) => telegram.calls.filter((call) => call.method === method),
      /** Writes once, and gives the chat that the host makes of it. */
      async chatWith(user = OWNER, extra = {}) {
        const text = `hello ${++greetings}.`;
        telegram.say(user, text, extra);
        return (await find(text)).chat;
      },
      confirmed: () => until(() => telegram.unconfirmed.length === 0),
    };
  }

  return { host, fake, channel, start };
}
