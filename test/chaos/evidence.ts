// Gathers, once the run is over, what users saw and what is stored. Nothing here judges it.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { uncertainSendsKey } from "../../bots/store/delivery.js";
import type { ChatState, Session } from "../../src/chat/state.js";
import { OVERHEARD } from "../../src/chat/transcripts.js";
import type { Entry } from "../../src/context/entries.js";
import { Ledger } from "../../src/usage/ledger-store.js";
import type { Cluster } from "./cluster.js";
import type { Faults } from "./faults.js";
import { TALLY } from "./model.js";
import { type Place, shownIn } from "./users.js";

export type ChatEvidence = {
  name: string;
  sent: Place["sent"];
  commands: Place["commands"];
  forgotten: Place["forgotten"];
  approved: Place["approved"];
  /** `at` is for whoever looks into a failure, and is on the logs' clock. */
  shown: { text: string; inDoubt: boolean; at?: number }[];
  state: ChatState;
  sessions: (Session & { entries: Entry[]; inRedis: number })[];
  overheard: Entry[];
  tally: string;
  /** The calls for replies in the ledger, and those that the model began to answer. */
  calls: { booked: number; made: number };
};

export type Evidence = {
  chats: ChatEvidence[];
  uncertainSends: number;
  invalidRequests: string[];
  /** What each process printed, and whether it ended without being told to. */
  processes: { output: string[]; died: boolean }[];
  secrets: string[];
  stopsMs: number[];
};

export async function gatherChats(cluster: Cluster, places: Place[], faults: Faults, callsBy: Map<number, number>) {
  const { store, redis, home } = cluster;
  const ledger = new Ledger({ redis, timeZone: "UTC" });
  const stored = await Promise.all((await store.chatIds()).map((id) => store.sessions(id)));

  async function gather(place: Place): Promise<ChatEvidence> {
    const name = `${place.platform}:${place.user}`;
    const { state, sessions } = stored.find(({ state }) => state.payer?.id === name);
    const { id } = state.chat;
    const { byPurpose } = await ledger.report({ chatId: id, days: 2 });
    const read = async (session: Session) => ({
      ...session,
      entries: await store.read(id, session.number, 1, session.lastSeq),
      inRedis: await redis.xlen(`besom:chat:${id}:log:${session.number}`),
    });
    return {
      name,
      ...{ sent: place.sent, commands: place.commands, forgotten: place.forgotten, approved: place.approved },
      shown: shownIn(cluster, place).map(({ text, send }) => ({
        text,
        inDoubt: !!send && faults.leftInDoubt(send),
        at: send && performance.timeOrigin + send.at,
      })),
      state,
      sessions: await Promise.all(sessions.map(read)),
      overheard: await store.read(id, OVERHEARD, 1, state.overheard.lastSeq),
      tally: await readFile(join(home.workspace(state.chat), TALLY), "utf8"),
      calls: { booked: byPurpose.find(({ purpose }) => purpose === "reply").calls, made: callsBy.get(place.user) },
    };
  }
  return {
    chats: await Promise.all(places.map(gather)),
    uncertainSends: Number(await redis.get(uncertainSendsKey("telegram"))),
  };
}
