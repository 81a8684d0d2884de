// What the terminal's chat has under way beside its messages, which would be cut off if `besom chat` left.

import { counted } from "../../../common/format.js";
import { activeTurn } from "../../chat/state.js";
import { ChatStore } from "../../chat/store/store.js";
import { JobStore } from "../../jobs/store.js";
import type { Base } from "./base.js";

const PLATFORM = "terminal";

/** Only what began after this call counts: an older job may be a server that another process keeps running. */
export function watchTerminalWork({ bus, home }: Base, tell: (notice: string) => void): () => Promise<boolean> {
  const [chats, jobs] = [new ChatStore(bus.redis, home), new JobStore(bus.redis)];
  const since = Date.now();
  const isNew = ({ startedAt }: { startedAt: number }) => startedAt >= since;
  let isTold = false;

  /** Looks in the order in which a job's end travels. */
  async function look(): Promise<boolean> {
    const chatId = (await chats.chatIds()).find((id) => id.startsWith(`${PLATFORM}-`));
    if (!chatId) return false;
    const running = (await jobs.all(chatId)).filter(isNew).length;
    if (running && !isTold) tell(`Waiting for ${counted(running, "job")}. Ctrl-C leaves, and ends any command.`);
    isTold ||= running > 0;
    const waiting = await bus.lane("inbox").backlog(chatId);
    const state = await chats.state(chatId);
    const turn = state && activeTurn(state);
    return running > 0 || (turn ? isNew(turn) : waiting > 0 && !state?.turn);
  }
  // A turn may start a job and end during one look.
  return async () => (await look()) || look();
}
