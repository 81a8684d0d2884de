import { chatOf } from "../fakes/telegram.js";
import { toolResults, use, wordsOf } from "../support/script.js";
import { until } from "../support/until.js";
import { GROUP, OWNER } from "../support/world.js";
import { serve } from "../tools/serve.js";

export const inGroup = { chat: chatOf(GROUP) };
/** For a group message that starts with `@besom_bot`. */
export const mention = { ...inGroup, entities: [{ type: "mention", offset: 0, length: 10 }] };
export const loopbackWeb = { tools: { web: { fetch: { allowPrivate: ["127.0.0.1/32"] } } } };
export const MINUTE = 60_000;

export const lastResult = (request) => wordsOf(toolResults(request).at(-1));

/** What the model is given back for one call. */
export const resultOf = async (world, name, input, { user = OWNER, extra = {} } = {}) =>
  lastResult(await world.ask("@besom_bot do it", { steps: [use(name, input)], user, extra }));

export const openQuestion = (world) => until(() => world.telegram.messages.findLast(({ buttons }) => buttons.length));

/** Starts a turn in which the model takes `steps`, and resolves to the question with buttons at which it stops. */
export function askUntilQuestion(world, steps, { user = OWNER, extra = {} } = {}) {
  world.script.push(...steps);
  world.telegram.say(user, "@besom_bot do it", extra);
  return openQuestion(world);
}

let replies = 0;

/** Presses a button, and resolves to the last request of the turn that goes on from there. */
export async function answer(world, question, label, user = OWNER) {
  const reply = `Answered ${++replies}.`;
  world.script.push(reply);
  world.telegram.press(user, question, label);
  await world.sees(new RegExp(reply));
  return world.requests("turn").at(-1);
}

/** A step that fetches a page with this text from a server on loopback. Nobody has given its address. */
export async function fetchOf(text) {
  const { url } = await serve((_request, response) => response.setHeader("content-type", "text/plain").end(text));
  return use("web_fetch", { url });
}

export const stored = (world) => until(() => !world.telegram.unconfirmed.length, "every update to be stored");

export const turnRequests = (world, count) => until(() => world.requests("turn")[count - 1], `request ${count}`);

/** All that was ever sent, including what has been taken back since. */
export const everShown = ({ telegram }) => telegram.calls.flatMap(({ params }) => params.text ?? []).join("\n");
