// Platforms report a reaction, a pin or a link's card as an edit. Only what the message said before tells these from a real one.
import type { Redis } from "ioredis";
import { chatKey } from "../../queue/keys.js";
import type { PlatformEvent } from "../port.js";
import { digest } from "./site.js";

const REMEMBERED_VERSIONS = 1000;

/** Each part is a short digest. `edit` is that of the event which made this version, and empty for the first. */
type Version = [message: string, text: string, edit: string];

/** `unknown` is an edit of a message that is too old to be remembered. */
export type Change = "new" | "unchanged" | "unknown";

/** A list, newest first. */
const versionsKey = (chatId: string): string => chatKey(chatId, "versions");
const short = (text: string): string => digest(text).slice(0, 10);

const isEdit = (event: PlatformEvent): boolean => event.kind === "message" && event.edited === true;

function versionsOf(event: PlatformEvent): Version[] {
  if (event.kind !== "message") return [];
  return (event.sources ?? []).map(({ id, text }) => [short(id), short(text), event.edited ? short(event.id) : ""]);
}

/** An edit that is delivered again is judged as it was the first time, when it may not have been stored. */
function changeOf([message, text, edit]: Version, known: readonly Version[]): Change {
  const own = known.filter((version) => version[0] === message);
  const again = own.findLastIndex((version) => version[2] === edit);
  const earlier = own.slice(again + 1);
  // The first version may have been delivered again after an edit.
  const latest = earlier.find((version) => version[2]) ?? earlier[0];
  if (!latest) return "unknown";
  return latest[1] === text ? "unchanged" : "new";
}

export class Edits {
  constructor(private readonly redis: Redis) {}

  /** What each of a chat's events, oldest first, changes. Only edits cost a read. */
  async judge(chatId: string, events: readonly PlatformEvent[]): Promise<Change[]> {
    if (!events.some(isEdit)) return events.map(() => "new");
    const known = (await this.redis.lrange(versionsKey(chatId), 0, -1)).map((entry) => entry.split(" ") as Version);
    return events.map((event) => {
      const versions = versionsOf(event);
      const change = isEdit(event) && versions[0] ? changeOf(versions[0], known) : "new";
      known.unshift(...versions);
      return change;
    });
  }

  async remember(chatId: string, events: readonly PlatformEvent[]): Promise<void> {
    const entries = events.flatMap(versionsOf).map((version) => version.join(" "));
    if (entries.length === 0) return;
    const name = versionsKey(chatId);
    await Promise.all([this.redis.lpush(name, ...entries), this.redis.ltrim(name, 0, REMEMBERED_VERSIONS - 1)]);
  }
}
