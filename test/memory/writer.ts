// Appends notes from a process of its own: writer.ts <Redis socket> <workspace> <name> <count>
import { Redis } from "ioredis";
import { Memory } from "../../src/memory/memory.js";
import { History } from "../../src/workspace/history.js";
import { silentLog } from "../support/log.js";
import { Archive, START } from "./archive.js";

const [path, workspace, name, count] = process.argv.slice(2);
const redis = new Redis({ path });
const memory = new Memory({
  transcripts: new Archive(),
  redis,
  timeZone: "UTC",
  log: silentLog,
  history: new History(Number.POSITIVE_INFINITY),
});
for (let at = 0; at < Number(count); at++) {
  await memory.appendNotes({ workspace, notes: [`${name} ${at}`, `shared ${at}`], at: START });
}
redis.disconnect();
