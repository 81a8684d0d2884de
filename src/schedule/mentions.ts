// Whom a group's task notifies. They are fixed when it is set, so nothing that the model later reads can add anyone.

import { clip } from "../../common/text.js";
import type { Person } from "../../queue/messages.js";
import { plainName } from "../attachments/frames.js";

export const MAX_MENTIONS = 10;
const HANDLE = /(?<![\p{L}\p{N}])@[\p{L}\p{N}_]+(?:\.[\p{L}\p{N}_]+)*/gu;

/** The people in the group whom a name may mean. */
export type FindPeople = (name: string) => Promise<Person[]>;

async function personNamed(name: string, asker: Person, find: FindPeople): Promise<Person> {
  const found = /^(me|myself)$/i.test(name) ? [asker] : await find(name);
  const [person] = found;
  const quoted = `"${clip(name, 80)}"`;
  if (!person)
    throw new Error(
      `Nothing was set: nobody called ${quoted} has written in this group. Leave them out of \`for\`, and say so.`,
    );
  if (found.length === 1) return person;
  const choices = found.slice(0, MAX_MENTIONS).map((each) => `${plainName(each.name)} (${each.id})`);
  throw new Error(`Nothing was set: ${quoted} can mean ${choices.join(" or ")}. Give the id of the one that is meant.`);
}

/** Without `names`, it is for those whom its text mentions with an @, or else for whoever sets it. */
export async function peopleFor(
  { names, text, asker }: { names: readonly string[] | undefined; text: string; asker: Person },
  find: FindPeople,
): Promise<Person[]> {
  const given = [...new Set(names?.map((name) => name.trim()).filter(Boolean) ?? text.match(HANDLE))];
  if (given.length > MAX_MENTIONS) throw new Error(`A task can notify at most ${MAX_MENTIONS} people.`);
  const people = names
    ? await Promise.all(given.map((name) => personNamed(name, asker, find)))
    : (await Promise.all(given.map(find))).flatMap((found) => (found.length === 1 ? found : []));
  const all = names || given.length ? people : [asker];
  return [...new Map(all.map(({ id, name }) => [id, { id, name }])).values()];
}
