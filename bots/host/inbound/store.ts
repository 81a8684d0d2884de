// What a platform's leader records about incoming events: which chats have moved, and the texts of recent messages.
import type { Redis } from "ioredis";
import { chatKey, key } from "../../../queue/keys.js";
import type { Chat, Platform } from "../../../queue/messages.js";
import { settingsOfGroup } from "../../port/groups.js";
import type { AdapterStorage, Author, PlatformChat, PlatformEvent } from "../../port/host.js";
import { digest, type PlatformDeps } from "../deps.js";

const REMEMBERED_VERSIONS = 1000;

/** A hash of the original names of chats that have moved, by `key:<new key>` and by `id:<new group id>`. */
const movesKey = (platform: Platform): string => key("moved", platform);
/** A list, newest first. */
const versionsKey = (chatId: string): string => chatKey(chatId, "versions");

type InboundDeps = Pick<PlatformDeps, "descriptor" | "access"> & { platform: Platform };
type Received = { event: PlatformEvent; addressed: boolean };
/** One version of a message, as short digests. */
type MessageVersion = {
  message: string;
  text: string;
  /** The event which made this version. Empty for the first. */
  edit: string;
  /** Empty if the message was not addressed to the bot, since its files are then not downloaded. */
  files: string;
};
/** `textOnly` is an edit whose files the chat has already. `unknown` is one of a message too old to be remembered. */
type Change = "new" | "textOnly" | "unchanged" | "unknown";

export class InboundStore {
  private constructor(
    private readonly redis: Redis,
    private readonly deps: InboundDeps,
    private readonly moves: Record<string, string>,
  ) {}

  /** Only the leader records moves, so it is enough to read them once in a term. */
  static async open(redis: Redis, deps: InboundDeps): Promise<InboundStore> {
    return new InboundStore(redis, deps, await redis.hgetall(movesKey(deps.platform)));
  }

  adapterStorage(onFailedWrite: (error: unknown) => never): AdapterStorage {
    const hash = key("adapter", this.deps.platform);
    return {
      all: () => this.redis.hgetall(hash),
      set: async (name, value) => void (await this.redis.hset(hash, name, value).catch(onFailedWrite)),
      remove: async (names) => void (await this.redis.hdel(hash, ...names)),
    };
  }

  /** The id is derived from the platform's key, so that a chat finds its folder and archive again if Redis is wiped. */
  chatOf({ key, kind, title, address, groupIds }: PlatformChat, author?: Author): Chat {
    const { platform } = this.deps;
    const id = `${platform}-${digest(platform, this.#original("key", key))}`;
    if (kind === "private") {
      const isFirstOwner = author?.id !== undefined && author.id === this.deps.access.owners[0];
      return { id, platform, kind, title, home: this.deps.descriptor.isLocal || isFirstOwner, address };
    }
    const allIds = [...new Set([...groupIds, ...groupIds.map((each) => this.#original("id", each))])];
    const { memberTools } = settingsOfGroup(this.deps.access.groups, allIds);
    return { id, platform, kind, title, home: false, address, groupIds: allIds, ...(memberTools && { memberTools }) };
  }

  async move(from: PlatformChat, to: PlatformChat): Promise<void> {
    const moves = { [`key:${to.key}`]: this.#original("key", from.key) };
    const [[oldId], [newId]] = [from.groupIds, to.groupIds];
    if (oldId && newId) moves[`id:${newId}`] = this.#original("id", oldId);
    await this.redis.hset(movesKey(this.deps.platform), moves);
    Object.assign(this.moves, moves);
  }

  #original(kind: "key" | "id", name: string): string {
    return this.moves[`${kind}:${name}`] ?? name;
  }

  /** What each event, oldest first, changes. Platforms also report a reaction, a pin or a link preview as an edit. */
  async changesOf(chatId: string, events: readonly Received[]): Promise<Change[]> {
    if (!events.some(isEdit)) return events.map(() => "new");
    const known = (await this.redis.lrange(versionsKey(chatId), 0, -1)).map((entry) => {
      const [message = "", text = "", edit = "", files = ""] = entry.split(" ");
      return { message, text, edit, files };
    });
    return events.map((event) => {
      const versions = versionsOf(event);
      const change = isEdit(event) && versions[0] ? changeOf(versions[0], known) : "new";
      known.unshift(...versions);
      return change;
    });
  }

  async addVersions(chatId: string, events: readonly Received[]): Promise<void> {
    const entries = events
      .flatMap(versionsOf)
      .map(({ message, text, edit, files }) => `${message} ${text} ${edit} ${files}`);
    if (entries.length === 0) return;
    const list = versionsKey(chatId);
    await Promise.all([this.redis.lpush(list, ...entries), this.redis.ltrim(list, 0, REMEMBERED_VERSIONS - 1)]);
  }
}

const shortDigest = (text: string): string => digest(text).slice(0, 10);
const isEdit = ({ event }: Received): boolean => event.kind === "message" && event.edited === true;

function versionsOf({ event, addressed }: Received): MessageVersion[] {
  if (event.kind !== "message") return [];
  const edit = event.edited ? shortDigest(event.id) : "";
  return (event.sources ?? []).map(({ id, text, file = "" }) => ({
    message: shortDigest(id),
    text: shortDigest(text + file),
    edit,
    files: addressed ? shortDigest(file) : "",
  }));
}

function changeOf({ message, text, edit, files }: MessageVersion, known: readonly MessageVersion[]): Change {
  const own = known.filter((version) => version.message === message);
  // A redelivered edit may not have been stored the first time, so it is compared with what came before that time.
  const earlier = own.slice(own.findLastIndex((version) => version.edit === edit) + 1);
  // An edit counts as the latest, since the original may have been redelivered after it.
  const latest = earlier.find((version) => version.edit) ?? earlier[0];
  if (!latest) return "unknown";
  if (latest.text === text) return "unchanged";
  return files && latest.files === files ? "textOnly" : "new";
}
