// The people who have written or been mentioned in a group, so that a name can be turned into a mention.
import type { Redis } from "ioredis";
import { z } from "zod";
import { parseStored } from "../../common/json.js";
import { folded } from "../../common/text.js";
import { chatKey } from "../../queue/keys.js";
import type { Chat, Person } from "../../queue/messages.js";
import type { Author } from "../port/host.js";

const REMEMBERED_PEOPLE = 500;

/** A list, with the one seen last first. Someone who has changed their name is in it under each. */
const peopleKey = (chatId: string): string => chatKey(chatId, "people");

const personSchema = z.object({ id: z.string(), name: z.string(), username: z.string().optional() });
type KnownPerson = z.infer<typeof personSchema>;

export class PeopleStore {
  constructor(private readonly redis: Redis) {}

  async add({ id: chatId, platform, kind }: Chat, authors: readonly Author[]): Promise<void> {
    const known = authors.filter(({ id }) => id !== undefined);
    if (kind === "private" || known.length === 0) return;
    const list = peopleKey(chatId);
    const entries = new Set(
      known.map(({ id, name, username }) => JSON.stringify({ id: `${platform}:${id}`, name, username })),
    );
    await Promise.all([
      ...[...entries].map((entry) => this.redis.lrem(list, 1, entry)),
      this.redis.lpush(list, ...entries),
      this.redis.ltrim(list, 0, REMEMBERED_PEOPLE - 1),
    ]);
  }

  /**
   * Who is meant by an id, a username, a whole name or a part of a name such as the first, in any case and with or
   * without an @. More than one result means that the name is ambiguous.
   */
  async named(chatId: string, typed: string): Promise<Person[]> {
    const list = peopleKey(chatId);
    const people = (await this.redis.lrange(list, 0, -1)).map((text) => parseStored(personSchema, text, list));
    const wanted = folded(typed).replace(/^@/, "");
    const hasUsername = ({ username }: KnownPerson) => username !== undefined && folded(username) === wanted;
    const closestFirst: ((person: KnownPerson) => boolean)[] = [
      (person) => person.id === wanted || (typed.trim().startsWith("@") && hasUsername(person)),
      (person) => folded(person.name) === wanted || hasUsername(person),
      (person) => ` ${folded(person.name)} `.includes(` ${wanted} `),
    ];
    const found = closestFirst.map((matches) => people.filter(matches)).find((some) => some.length > 0) ?? [];
    const ids = new Set(found.map(({ id }) => id));
    return [...ids].map((id) => ({ id, name: people.find((person) => person.id === id)?.name ?? "" }));
  }
}
