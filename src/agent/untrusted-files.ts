// Which workspace files may hold outside text, so that it still counts as such when it is read or run later.

import { join } from "node:path";
import type { Redis } from "ioredis";
import type { Write } from "../../queue/keys.js";
import type { UntrustedLevel } from "../../queue/messages.js";
import { textOf } from "../context/messages.js";
import { strongest } from "../context/provenance.js";
import { isUnverified } from "../memory/notes/trust.js";
import type { FileChange, ToolContext, ToolOutcome } from "../tools/core/port.js";
import { isGuarded } from "../tools/files/guarded.js";
import { FileMarks } from "../workspace/marks.js";
import { resolveInside } from "../workspace/paths.js";
import { workspaceKey } from "../workspace/store.js";

/** Text for people, which a command does not run unless it is told to. Build tools do read `requirements.txt`. */
const DOCUMENT = /(?<!requirements[^/]*|CMakeLists)\.(?:csv|eml|gif|html?|ics|jpe?g|log|md|pdf|png|tsv|txt|webp)$/i;
/** Filled by attachments, or by commands and copies that are not followed file by file. */
const ATTACHED = /^inbox\//i;
const UNTRACKED = /(?:^|\/)(?:\.history|\.git|node_modules)\//i;
/** What `search` puts before a line. */
const MATCH_PLACE = /^.*?:\d+: /;

type Writer = Pick<ToolContext, "untrustedInView" | "asker" | "chat">;

export class UntrustedFiles {
  readonly #marks: FileMarks;
  /** The files that `write` and `edit` changed with outside text in view, scored by the order of those changes. */
  readonly #changed: string;

  constructor(
    private readonly redis: Redis,
    private readonly workspace: string,
  ) {
    this.#marks = new FileMarks(workspace);
    this.#changed = workspaceKey(workspace, "changed-files");
  }

  /** To be committed before the change is made. */
  async beforeChange({ name }: FileChange, { untrustedInView, asker, chat }: Writer): Promise<Write[]> {
    // In a group, an owner's command may run what a guest wrote.
    const isGuests = chat.kind === "group" && asker.role !== "owner";
    if (!untrustedInView && !isGuests) return [];
    if (untrustedInView) await this.#marks.add([name]);
    if (untrustedInView?.level !== true && !isGuests) return [];
    return [["ZADD", this.#changed, (await this.newestChange()) + 1, name]];
  }

  /** A file that was written anew with no outside text in view holds none. */
  async afterChange({ name, isWhole }: FileChange, { untrustedInView }: Writer): Promise<void> {
    if (isWhole && !untrustedInView) await this.#marks.remove(name);
  }

  mark(names: string[]): Promise<void> {
    return this.#marks.add(names);
  }

  /** The outcome, with what it takes on from the files that it shows. */
  async withTrustOfFiles(outcome: ToolOutcome): Promise<ToolOutcome> {
    const { shows, parts } = outcome;
    return shows?.length ? { ...outcome, untrusted: await this.#taintOf(shows, textOf(parts).split("\n")) } : outcome;
  }

  async #taintOf(shows: string[], lines: string[]): Promise<UntrustedLevel | undefined> {
    if (shows.some((name) => ATTACHED.test(name)) || lines.some((line) => isUnverified(line.replace(MATCH_PLACE, ""))))
      return true;
    const marks = await this.#marks.have(shows);
    const root = await resolveInside(this.workspace, ".");
    const found: { level: UntrustedLevel }[] = [];
    for (const name of shows.filter((each, at) => marks[at] || UNTRACKED.test(each))) {
      // An owner or guest approved the change to such a file, or the command that made it.
      if (!(await isGuarded(root, join(root, name)))) found.push({ level: DOCUMENT.test(name) || "indirect" });
    }
    return strongest(found);
  }

  async newestChange(): Promise<number> {
    const [, order] = await this.redis.zrevrange(this.#changed, 0, 0, "WITHSCORES");
    return Number(order ?? 0);
  }

  /** Of the files changed after `order`, those that the command may run. What it runs cannot be told from its words. */
  async runnableSince(order: number, command: string): Promise<string[]> {
    const names = await this.redis.zrangebyscore(this.#changed, `(${order}`, "+inf");
    return names.filter((name) => !DOCUMENT.test(name) || command.includes(name.split("/").at(-1) ?? name));
  }
}
