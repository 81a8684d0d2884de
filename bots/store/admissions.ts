// Who may use the bot: those listed in the settings, and those whom an owner let in with a pairing code.
import { randomInt } from "node:crypto";
import type { Redis } from "ioredis";
import { z } from "zod";
import { parseStored } from "../../common/json.js";
import { key } from "../../queue/keys.js";
import type { Chat, Platform, Role, Sender } from "../../queue/messages.js";
import type { Access } from "../port/host.js";
import { LIMITS } from "../port/limits.js";
import { addressSchema } from "./delivery.js";

const applicantSchema = z.object({
  /** `<platform>:<the platform's id>`. */
  id: z.string(),
  kind: z.enum(["user", "group"]),
  /** Untrusted, since the stranger chose it. Show it as plain text. */
  name: z.string(),
  /** Where they asked, so that they can be told once they are let in. */
  chat: z.object({ platform: z.string(), address: addressSchema }).optional(),
});
const pendingSchema = applicantSchema.extend({ code: z.string(), expiresAt: z.number() });
const admittedSchema = applicantSchema.extend({ at: z.number() });
export type Applicant = z.infer<typeof applicantSchema>;
export type Pending = z.infer<typeof pendingSchema>;
export type Admitted = z.infer<typeof admittedSchema>;

const PENDING = key("pairing");
const ADMITTED = key("admitted");
/** No 0, O, 1, I or L, which people mistake for each other. */
const ALPHABET = "23456789ABCDEFGHJKMNPQRSTUVWXYZ";
const CODE_LENGTH = 8;

/** KEYS: pending. ARGV: applicant, record, the most that may wait. Returns "issued", "known" or "full". */
const APPLY = `
if redis.call('HEXISTS', KEYS[1], ARGV[1]) == 1 then return 'known' end
if redis.call('HLEN', KEYS[1]) >= tonumber(ARGV[3]) then return 'full' end
redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
return 'issued'`;

export class AdmissionStore {
  constructor(private readonly redis: Redis) {}

  /** Admits whoever holds the code, typed in any case and with any spaces or dashes. */
  async approve(typed: string): Promise<Admitted | undefined> {
    const code = typed.toUpperCase().replace(/[^A-Z\d]/g, "");
    const found = (await this.pending()).find((each) => each.code === code);
    if (!found) return undefined;
    const admitted: Admitted = { id: found.id, kind: found.kind, name: found.name, chat: found.chat, at: Date.now() };
    await this.redis.hset(ADMITTED, found.id, JSON.stringify(admitted));
    await this.redis.hdel(PENDING, found.id);
    return admitted;
  }

  /** The codes that still work, oldest first. */
  async pending(): Promise<Pending[]> {
    const all = await this.#read(PENDING, pendingSchema);
    const now = Date.now();
    const expired = all.filter(({ expiresAt }) => expiresAt <= now).map(({ id }) => id);
    if (expired.length > 0) await this.redis.hdel(PENDING, ...expired);
    return all.filter(({ expiresAt }) => expiresAt > now).sort((a, b) => a.expiresAt - b.expiresAt);
  }

  /** Those let in by a code, oldest first. */
  async admitted(): Promise<Admitted[]> {
    return (await this.#read(ADMITTED, admittedSchema)).sort((a, b) => a.at - b.at);
  }

  /** Undoes an approval. The id may be given without its platform. It cannot remove anyone whom the settings list. */
  async revoke(typed: string): Promise<Admitted | undefined> {
    const wanted = typed.trim().toLowerCase();
    const found = (await this.admitted()).find(({ id }) => `:${id.toLowerCase()}`.endsWith(`:${wanted}`));
    if (found) await this.redis.hdel(ADMITTED, found.id);
    return found;
  }

  /** Gives a stranger a code, unless they hold one or too many are waiting. */
  async apply(applicant: Applicant): Promise<{ kind: "issued"; code: string } | { kind: "known" | "full" }> {
    if ((await this.pending()).some(({ id }) => id === applicant.id)) return { kind: "known" };
    const code = Array.from({ length: CODE_LENGTH }, () => ALPHABET[randomInt(ALPHABET.length)]).join("");
    const record: Pending = { ...applicant, code, expiresAt: Date.now() + LIMITS.codeHours * 3_600_000 };
    const outcome = await this.redis.eval(APPLY, 1, PENDING, applicant.id, JSON.stringify(record), LIMITS.pendingCodes);
    return outcome === "issued" ? { kind: "issued", code } : { kind: outcome === "known" ? "known" : "full" };
  }

  /** The role that a sender has in a chat now, or none if they would not be answered there. */
  async roleOf(
    sender: Pick<Sender, "id">,
    chat: Pick<Chat, "platform" | "kind" | "groupIds">,
    access: Access,
  ): Promise<Role | undefined> {
    const { platform, kind } = chat;
    if (kind === "group" && !(await this.admitsGroup(chat, access))) return undefined;
    const userId = sender.id.slice(platform.length + 1);
    if (access.owners.includes(userId)) return "owner";
    if (await this.#admitsAny(platform, [userId], access.allowFrom)) return "guest";
    return kind === "group" ? "member" : undefined;
  }

  admitsGroup({ platform, groupIds = [] }: Pick<Chat, "platform" | "groupIds">, { groups }: Access): Promise<boolean> {
    const listed = groups.map(({ id }) => id);
    return this.#admitsAny(platform, groupIds, listed);
  }

  /** Whether any of these ids is listed in the settings or was paired. Redis is read only if none is listed. */
  async #admitsAny(platform: Platform, ids: readonly string[], listed: readonly string[]): Promise<boolean> {
    if (ids.some((id) => listed.includes(id))) return true;
    return ids.length > 0 && (await this.redis.hmget(ADMITTED, ...ids.map((id) => `${platform}:${id}`))).some(Boolean);
  }

  async #read<Value>(hash: string, schema: z.ZodType<Value>): Promise<Value[]> {
    return (await this.redis.hvals(hash)).map((text) => parseStored(schema, text, hash));
  }
}
