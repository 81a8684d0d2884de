// Gathers, once the run is over, what users saw and what is stored. Nothing here judges it.
import { readdir, readFile, readlink, realpath } from "node:fs/promises";
import { join } from "node:path";
import { uncertainSendsKey } from "../../bots/store/delivery.js";
import type { ChatState, Session } from "../../src/chat/state.js";
import { OVERHEARD } from "../../src/chat/transcripts.js";
import type { Entry } from "../../src/context/entries.js";
import { Ledger } from "../../src/usage/ledger-store.js";
import type { Cluster } from "./cluster.js";
import type { Faults } from "./faults.js";
import { COMMAND_TALLY, TALLY } from "./model.js";
import { type Place, shownIn } from "./users.js";

/** The calls that the model began to answer for one user, and how many of the chat's own held what a task had read. */
export type Calls = { reply: number; delegation: number; leaks: number };

export type ChatEvidence = {
  name: string;
  sent: Place["sent"];
  commands: Place["commands"];
  forgotten: Place["forgotten"];
  approved: Place["approved"];
  plainYeses: Place["plainYeses"];
  /** `at` is for whoever looks into a failure, and is on the logs' clock. */
  shown: { text: string; inDoubt: boolean; at?: number }[];
  state: ChatState;
  sessions: (Session & { entries: Entry[]; inRedis: number })[];
  overheard: Entry[];
  tally: { edits: string; commands: string };
  /** The calls in the ledger, by their purpose. */
  booked: Record<string, number>;
  made: Calls;
};

export type Evidence = {
  chats: ChatEvidence[];
  uncertainSends: number;
  invalidRequests: string[];
  /** What each process printed, and whether it ended without being told to. */
  processes: { output: string[]; died: boolean }[];
  secrets: string[];
  stopsMs: number[];
  /** What jobs and tasks have left behind. */
  left: { keys: string[]; commands: string[] };
};

export async function keysOfJobs({ redis }: Cluster): Promise<string[]> {
  const keys = await redis.keys("besom:chat:*");
  const tasks = [...(await redis.keys("besom:*:task:*")), ...(await redis.zrange("besom:due:delegate", 0, -1))];
  return [...keys.filter((key) => /:(jobs|job-progress)$/.test(key)), ...tasks];
}

/** The processes that work in a folder of the home. Only Linux can tell. */
export async function runningCommands({ home }: Cluster): Promise<string[]> {
  const root = await realpath(home.root);
  const found: string[] = [];
  for (const pid of await readdir("/proc").catch(() => [])) {
    const folder = await readlink(`/proc/${pid}/cwd`).catch(() => "");
    if (folder.startsWith(root)) found.push(await readFile(`/proc/${pid}/cmdline`, "utf8").catch(() => pid));
  }
  return found;
}

async function talliesIn(workspace: string): Promise<ChatEvidence["tally"]> {
  async function read(ending: string): Promise<string> {
    const names = (await readdir(workspace)).filter((name) => name.endsWith(ending));
    return (await Promise.all(names.map((name) => readFile(join(workspace, name), "utf8")))).join("\n");
  }
  return { edits: await read(TALLY), commands: await read(COMMAND_TALLY) };
}

export async function gatherChats(cluster: Cluster, places: Place[], faults: Faults, callsBy: Map<number, Calls>) {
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
      plainYeses: place.plainYeses,
      shown: shownIn(cluster, place).map(({ text, send }) => ({
        text,
        inDoubt: !!send && faults.leftInDoubt(send),
        at: send && performance.timeOrigin + send.at,
      })),
      state,
      sessions: await Promise.all(sessions.toSorted((a, b) => a.number - b.number).map(read)),
      overheard: await store.read(id, OVERHEARD, 1, state.overheard.lastSeq),
      tally: await talliesIn(home.workspace(state.chat)),
      booked: Object.fromEntries(byPurpose.map(({ purpose, calls }) => [purpose, calls])),
      made: callsBy.get(place.user),
    };
  }
  return {
    chats: await Promise.all(places.map(gather)),
    uncertainSends: Number(await redis.get(uncertainSendsKey("telegram"))),
  };
}
