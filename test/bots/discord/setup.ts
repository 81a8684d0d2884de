import { afterEach, vi } from "vitest";
import { DiscordAdapter } from "../../../bots/discord/adapter.js";
import { SERVER, startDiscord } from "../../fakes/discord.js";
import { recordingLog } from "../../support/log.js";
import { until } from "../../support/until.js";
import { OWNER } from "../contract.js";
import { useHost } from "../harness.js";

/** Call it once in a file. It gives what starts a fake Discord, and a real host and adapter on it. */
export function useDiscord() {
  const host = useHost();
  afterEach(() => void vi.useRealTimers());

  return async ({ groups = [SERVER], discord: given = undefined, wait = true } = {}) => {
    const discord = given ?? (await startDiscord());
    host.afterTest(() => given || discord.close());
    const adapterLog = recordingLog();
    const adapter = new DiscordAdapter({ token: discord.token, apiRoot: discord.url, log: adapterLog });
    const access = { owners: [OWNER], allowFrom: [], groups: groups.map((id) => ({ id })) };
    const running = await host.start({ adapter, access });
    if (wait) await until(() => discord.isListening());
    return {
      ...running,
      discord,
      adapter,
      logged: () => JSON.stringify([adapterLog.lines, running.log.lines]),
      texts: (channel) => discord.shown(channel).map(({ content }) => content),
    };
  };
}

/** Moves `Date` on, and lets it keep running. */
export function skipAhead(ms: number): void {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + ms, shouldAdvanceTime: true });
}
