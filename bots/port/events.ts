// What all adapters, and the host, say or ask about an event.
import type { Files, MessageEvent, PlatformEvent } from "./host.js";

/** Puts something that is not text into words, as in "[Contact: Bo, +1 555 0100]". */
export function described(what: string, ...parts: (string | number | undefined)[]): string {
  const details = parts.filter((part) => part !== undefined).join(", ");
  return details ? `[${what}: ${details}]` : `[${what}]`;
}

type Reaction = Pick<PlatformEvent, "id" | "platformChat" | "author" | "at"> & { reactsTo: string };

export function reactionEvent(reaction: Reaction, added: string[], removed: string[]): MessageEvent {
  const text = added.length > 0 ? described("Reaction", ...added) : described("Reaction taken back", ...removed);
  const { address } = reaction.platformChat;
  return { ...reaction, kind: "message", address, text, files: [], addressed: false, passive: true };
}

/** An event's own files, and those of the messages that it refers to. */
export const allFilesOf = (event: PlatformEvent): Files =>
  event.kind === "message" ? [event, event.quote, event.thread?.starter].flatMap((each) => each?.files ?? []) : [];
