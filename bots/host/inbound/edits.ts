// Platforms also report a reaction, a pin or a link preview as an edit. Comparing with the earlier text finds the real edits.
import type { PlatformEvent } from "../../port/host.js";
import type { InboundStore, MessageVersion } from "../../store/inbound.js";
import { digest } from "../deps.js";

/** `unknown` is an edit of a message that is too old to be remembered. */
type Change = "new" | "unchanged" | "unknown";

const shortDigest = (text: string): string => digest(text).slice(0, 10);
const isEdit = (event: PlatformEvent): boolean => event.kind === "message" && event.edited === true;

export function versionsOf(event: PlatformEvent): MessageVersion[] {
  if (event.kind !== "message") return [];
  const edit = event.edited ? shortDigest(event.id) : "";
  return (event.sources ?? []).map(({ id, text }) => ({ message: shortDigest(id), text: shortDigest(text), edit }));
}

function changeOf({ message, text, edit }: MessageVersion, known: readonly MessageVersion[]): Change {
  const own = known.filter((version) => version.message === message);
  // A redelivered edit may not have been stored the first time, so it is compared with what came before that time.
  const earlier = own.slice(own.findLastIndex((version) => version.edit === edit) + 1);
  // An edit counts as the latest, since the original may have been redelivered after it.
  const latest = earlier.find((version) => version.edit) ?? earlier[0];
  if (!latest) return "unknown";
  return latest.text === text ? "unchanged" : "new";
}

/** What each of a chat's events, oldest first, changes. Redis is read only if one of them is an edit. */
export async function changesOf(
  store: InboundStore,
  chatId: string,
  events: readonly PlatformEvent[],
): Promise<Change[]> {
  const known = events.some(isEdit) ? await store.versions(chatId) : [];
  return events.map((event) => {
    const versions = versionsOf(event);
    const change = isEdit(event) && versions[0] ? changeOf(versions[0], known) : "new";
    known.unshift(...versions);
    return change;
  });
}
