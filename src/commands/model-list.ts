// What `/model` shows when it is given no model.
import { unlessAborted } from "../../common/wait.js";
import { CURRENT_CLAUDE } from "../model/claude.js";
import type { Model, Models } from "../model/port.js";
import { assumedPriceNotice } from "../model/prices.js";

const MOST_LISTED = 30;
const LONGEST_ID = 100;
const LIST_DEADLINE_MS = 5000;

const providerOf = (ref: string): string => ref.slice(0, ref.indexOf("/"));

/** A line to add, or none. */
export const priceNotice = (model: Model | undefined): string[] =>
  model?.prices(0)?.assumed ? [`⚠️ ${assumedPriceNotice(model.ref)}`] : [];

/** What the provider of `ref` offers, of the models whose names hold every word. */
async function offeredBeside(models: Models, ref: string, words: string[], deadline: AbortSignal): Promise<string[]> {
  const provider = providerOf(ref);
  const asking = models.get(ref).then((model) => model.providerModels(deadline));
  const ids = await unlessAborted(asking, deadline).catch(() => undefined);
  if (!ids?.length) return [`${provider} ${ids ? "has no" : "did not give its"} list of models.`];
  const refs = ids.flatMap((id) => (/^\S+$/.test(id) && id.length <= LONGEST_ID ? `${provider}/${id}` : []));
  const found = refs.filter((each) => words.every((word) => each.toLowerCase().includes(word)));
  if (found.length === 0) return [`${provider} has no such model.`];
  const more = found.length - MOST_LISTED;
  const rest = more > 0 ? [`…and ${more} more. /model list <words> narrows the list.`] : [];
  return [`${provider} offers:`, ...found.slice(0, MOST_LISTED), ...rest];
}

/** With a filter, every provider that the settings name is asked, and otherwise only that of the chat's model. */
export async function listModels(models: Models, name: string, filter: string): Promise<string> {
  const deadline = AbortSignal.timeout(LIST_DEADLINE_MS);
  const words = filter.toLowerCase().match(/\S+/g) ?? [];
  const named = models.list();
  const present = await unlessAborted(models.get(name), deadline).catch(() => undefined);
  const refs = [present?.ref ?? [], words.length ? named.map(({ ref }) => ref) : []].flat();
  const firstOfEach = refs.filter(
    (ref, index) => refs.findIndex((each) => providerOf(each) === providerOf(ref)) === index,
  );
  const offers = await Promise.all(firstOfEach.map((ref) => offeredBeside(models, ref, words, deadline)));
  const overview = [
    [`🧠 Model: ${present?.ref ?? name}`, ...priceNotice(present)],
    [
      `/model <provider/model-id, an alias, ${[...CURRENT_CLAUDE.keys()].join(", ")}> switches, and /model default goes back.`,
    ],
    ["The settings name:", ...named.map(({ ref, alias }) => (alias ? `${ref} (${alias})` : ref))],
  ];
  return [...(words.length ? [] : overview), ...offers].map((lines) => lines.join("\n")).join("\n\n");
}
