// Decides whether an "Always allow" still covers a call, and follows untrusted text into and out of workspace files.

import { join } from "node:path";
import { clip, visible } from "../../common/text.js";
import type { Write } from "../../queue/keys.js";
import type { UntrustedLevel } from "../../queue/messages.js";
import { textOf } from "../context/messages.js";
import { strongest } from "../context/provenance.js";
import { isUnverified } from "../memory/notes/trust.js";
import type { Approval, FileChange, ToolContext, ToolOutcome } from "../tools/core/port.js";
import { isGuarded } from "../tools/files/guarded.js";
import { FileMarks } from "../workspace/marks.js";
import { resolveInside } from "../workspace/paths.js";
import type { PermissionStore } from "./permission-store.js";

/** Text for people, which a command does not run unless it is told to. Build tools do read `requirements.txt`. */
const DOCUMENT = /(?<!requirements[^/]*|CMakeLists)\.(?:csv|eml|gif|html?|ics|jpe?g|log|md|pdf|png|tsv|txt|webp)$/i;
/** Filled by attachments, or by commands and copies that are not followed file by file. */
const ATTACHED = /^inbox\//i;
const UNTRACKED = /(?:^|\/)(?:\.history|\.git|node_modules)\//i;
/** What `search` puts before a line. */
const MATCH_PLACE = /^.*?:\d+: /;

type Caller = Pick<ToolContext, "untrustedInView" | "asker" | "chat" | "workspace">;

/** For one tool step. */
export class Permissions {
  readonly #marks: FileMarks;

  constructor(
    private readonly store: PermissionStore,
    private readonly caller: Caller,
  ) {
    this.#marks = new FileMarks(caller.workspace);
  }

  /**
   * An allowed command is asked about again if untrusted text may have changed a file that it could run, or may have
   * chosen arguments that lead out of the workspace.
   */
  async stillToAsk(approval: Approval | undefined): Promise<Approval | undefined> {
    if (!approval) return undefined;
    let askedAgainSince: string | undefined;
    for (const standing of await this.#allowancesFor(approval)) {
      askedAgainSince = await this.#doubtAbout(approval, standing);
      if (!askedAgainSince) return undefined;
    }
    return askedAgainSince ? { ...approval, askedAgainSince } : approval;
  }

  async #allowancesFor({ standing, wider = [] }: Approval): Promise<string[]> {
    const all = standing ? [standing, ...wider.map((each) => each.standing)] : [];
    const areAllowed = await Promise.all(all.map((each) => this.store.isAllowed(this.caller.chat.id, each)));
    return all.filter((_, at) => areAllowed[at]);
  }

  async #doubtAbout(approval: Approval, standing: string): Promise<string | undefined> {
    const { chat, workspace, untrustedInView } = this.caller;
    const { command, reachesOut } = approval;
    if (command === undefined) return undefined;
    if (standing !== approval.standing && reachesOut && untrustedInView?.level === true)
      return "outside text may be behind these arguments";
    // A command's words do not tell what it runs, so only documents that it does not name are ruled out.
    const changed = (await this.store.changedSinceApproval(chat.id, workspace, standing)).filter(
      (name) => !DOCUMENT.test(name) || command.includes(name.split("/").at(-1) ?? name),
    );
    if (!changed.length) return undefined;
    const names = clip(visible(changed.toReversed().join(", ")), 60);
    return `a guest or outside text may be behind a change to ${names}`;
  }

  async onApproved(approval: Approval): Promise<Write[]> {
    const { chat, workspace } = this.caller;
    const allowances = approval.command === undefined ? [] : await this.#allowancesFor(approval);
    return Promise.all(allowances.map((standing) => this.store.recordApproval(chat.id, workspace, standing)));
  }

  /** The writes must be committed before the file is changed. */
  async beforeChange({ name }: FileChange): Promise<Write[]> {
    const { untrustedInView, asker, chat, workspace } = this.caller;
    if (untrustedInView) await this.#marks.add([name]);
    // In a group, an owner's command may run what a guest wrote.
    const isGuests = chat.kind === "group" && asker.role !== "owner";
    return untrustedInView?.level === true || isGuests ? [await this.store.recordChange(workspace, name)] : [];
  }

  /** Marks the files that the call may have filled with untrusted text. One written anew without any loses its mark. */
  async afterCall({ untrustedFiles = [], isError }: ToolOutcome, change: FileChange | undefined): Promise<void> {
    await this.#marks.add(untrustedFiles);
    if (change?.isWhole && !isError && !this.caller.untrustedInView) await this.#marks.remove(change.name);
  }

  /** An outcome that shows workspace files is as untrusted as they are. */
  async withTrustOfFiles(outcome: ToolOutcome): Promise<ToolOutcome> {
    const { shows, parts } = outcome;
    return shows?.length ? { ...outcome, untrusted: await this.#levelOf(shows, textOf(parts).split("\n")) } : outcome;
  }

  async #levelOf(shows: string[], lines: string[]): Promise<UntrustedLevel | undefined> {
    if (shows.some((name) => ATTACHED.test(name)) || lines.some((line) => isUnverified(line.replace(MATCH_PLACE, ""))))
      return true;
    const marks = await this.#marks.have(shows);
    const root = await resolveInside(this.caller.workspace, ".");
    const found: { level: UntrustedLevel }[] = [];
    for (const name of shows.filter((each, at) => marks[at] || UNTRACKED.test(each))) {
      // A guarded file is trusted: someone approved the change to it, or the command that made it.
      if (!(await isGuarded(root, join(root, name)))) found.push({ level: DOCUMENT.test(name) || "indirect" });
    }
    return strongest(found);
  }
}
