// Finds the message that each reaction or edit is about.
import type { Quote } from "../../../queue/messages.js";
import type { PlatformEvent } from "../../port/host.js";
import { type Excerpt, excerptOf } from "../../store/excerpts.js";

/** The id of the message that an event reacts to or edits. */
export function targetOf(event: PlatformEvent): string | undefined {
  if (event.kind !== "message" || event.isMove) return undefined;
  return event.reactsTo ?? (event.edited ? event.sources?.[0]?.id : undefined);
}

export function excerptsOf(event: PlatformEvent): Excerpt[] {
  if (event.kind !== "message" || event.isMove) return [];
  const { author, forwardedFrom, files, sources = [] } = event;
  const writer = { id: forwardedFrom === undefined ? author.id : undefined, name: author.name };
  const whole = [event.text, ...files.map(({ name }) => `[${name}]`)].join(" ");
  return sources.map(({ id, text }) => excerptOf(id, (sources.length > 1 && text) || whole, writer));
}

/** For each event, oldest first, the message that it is about. That is one of `stored`, or an earlier event. */
export function quotesFor(events: readonly PlatformEvent[], stored: Excerpt[], botName: string): (Quote | undefined)[] {
  const known = [...stored];
  return events.map((event) => {
    const target = targetOf(event);
    const found = target === undefined ? undefined : known.find(({ id }) => id === target);
    known.unshift(...excerptsOf(event));
    if (!found) return undefined;
    const { text, author } = found;
    if (!author) return { author: botName, text, by: "bot" };
    return { author: author.name, text, by: author.id && author.id === event.author.id ? "sender" : undefined };
  });
}
