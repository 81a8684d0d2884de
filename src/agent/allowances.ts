// What an owner has allowed for good in a chat, and whether that still covers a call.
import type { Redis } from "ioredis";
import { clip, visible } from "../../common/text.js";
import { chatKey, type Write } from "../../queue/keys.js";
import { allowedKey } from "../chat/keys.js";
import type { Approval } from "../tools/core/port.js";
import { UntrustedFiles } from "./untrusted-files.js";

/** For each allowed command, the newest change to a file that stood when an owner last approved it. */
const approvedAtKey = (chatId: string): string => chatKey(chatId, "allowed-since");

export class Allowances {
  readonly #files: UntrustedFiles;

  constructor(
    private readonly redis: Redis,
    private readonly chatId: string,
    workspace: string,
  ) {
    this.#files = new UntrustedFiles(redis, workspace);
  }

  /** What is left to ask. Outside text could otherwise have its own script written, and run by an allowed command. */
  async stillToAsk(approval: Approval | undefined): Promise<Approval | undefined> {
    if (!approval?.standing || !(await this.#has(approval.standing))) return approval;
    if (approval.command === undefined) return undefined;
    const since = Number(await this.redis.hget(approvedAtKey(this.chatId), approval.standing));
    const changed = await this.#files.runnableSince(since, approval.command);
    if (!changed.length) return undefined;
    const names = clip(visible(changed.toReversed().join(", ")), 60);
    return { ...approval, askedAgainSince: `a guest or outside text may be behind a change to ${names}` };
  }

  async onApproved({ standing, command }: Approval): Promise<Write[]> {
    if (!standing || command === undefined || !(await this.#has(standing))) return [];
    return [["HSET", approvedAtKey(this.chatId), standing, await this.#files.newestChange()]];
  }

  async #has(standing: string): Promise<boolean> {
    return (await this.redis.sismember(allowedKey(this.chatId), standing)) === 1;
  }
}
