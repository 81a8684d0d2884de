// Brings the conversations over, a page at a time.

import { counted } from "../../../common/format.js";
import { yieldPeriodically } from "../../../common/wait.js";
import { plainName } from "../../attachments/frames.js";
import type { Admission } from "./access.js";
import { IMPORTED_PLATFORMS } from "./access.js";
import { attribute, type Clues, nameOf, OMISSIONS, type Page, TERMINAL, type Venue } from "./attribute.js";
import { chatOf, type Destination } from "./chats.js";
import { isVisible } from "./entries.js";
import type { Report } from "./report.js";
import { Arrival, importedUpTo } from "./sessions.js";
import type { Source } from "./source.js";
import { conversationsOf, type Events, findTranscripts, type Transcript } from "./transcripts.js";

const NO_CHANNEL = "Private chats that Discord could not be asked about: set DISCORD_BOT_TOKEN, and run this again";
const BUSY = "Chats that were busy for a whole minute: run this again";
const ALWAYS = "In every conversation";

function soleUserOf({ isSingleUser, channels }: Admission): Venue | undefined {
  const owners = IMPORTED_PLATFORMS.flatMap((platform) =>
    channels[platform].access.owners.map((id): Venue => ({ platform, kind: "private", id })),
  );
  return isSingleUser ? (owners[0] ?? TERMINAL) : undefined;
}

function titleOf({ venue, messages }: Page): string {
  const person = messages.find((said) => said.__openclaw?.senderName)?.__openclaw?.senderName;
  return plainName((venue.kind === "group" ? venue.title : person) || venue.id);
}

function* upToDamage(transcript: Transcript, report: Report): Events {
  try {
    yield* transcript.events();
  } catch {
    report.leave(transcript.id, "Transcripts that are missing, or what follows the damage in them");
  }
}

/** Without a destination it only counts. */
export async function copyConversations(
  source: Source,
  admission: Admission,
  destination: Destination | undefined,
  report: Report,
): Promise<void> {
  const clues: Clues = { conversations: conversationsOf(source), soleUser: soleUserOf(admission), seen: source.seen };
  const { transcripts, deleted } = await findTranscripts(source);
  const totals = new Map<string, { sessions: number; messages: number }>();
  const omissions = new Map<string, number>();
  const known = new Map<string, Map<string, number>>();
  // The maintenance lock is renewed by a timer.
  const yieldIfDue = yieldPeriodically();

  async function arrive(at: Destination, { id: source }: Transcript, page: Page): Promise<Arrival | undefined> {
    const found = await chatOf(page.venue, titleOf(page), at);
    if (!found) return undefined;
    const upTo = known.get(found.chat.id) ?? (await importedUpTo(at.store, found.chat));
    known.set(found.chat.id, upTo);
    const setting = { ...found, venue: page.venue, timeZone: at.settings.agents.defaults.userTimezone };
    return new Arrival(at, setting, { source, upTo: upTo.get(source) ?? -1 });
  }

  for (const transcript of transcripts) {
    /** `resets` is that of the pages in the place's newest session. */
    const places = new Map<string, { arrival: Arrival | undefined; resets?: number }>();
    for (const page of attribute(transcript.key, upToDamage(transcript, report), clues)) {
      await yieldIfDue();
      if (typeof page === "string") {
        omissions.set(OMISSIONS[page], (omissions.get(OMISSIONS[page]) ?? 0) + 1);
        continue;
      }
      const name = nameOf(page.venue);
      const place = places.get(name) ?? { arrival: destination && (await arrive(destination, transcript, page)) };
      places.set(name, place);
      const { arrival } = place;
      const fresh = page.messages.filter(({ storedAt }) => storedAt > (arrival?.imported.upTo ?? -1));
      const visible = fresh.filter(isVisible).length;
      const opensSession = place.resets !== page.resets;
      if (opensSession && !visible) continue;
      if (destination && !(await arrival?.add(fresh, opensSession))) {
        report.leave(name, arrival ? BUSY : NO_CHANNEL);
        continue;
      }
      place.resets = page.resets;
      const { sessions = 0, messages = 0 } = totals.get(name) ?? {};
      totals.set(name, { sessions: sessions + Number(opensSession), messages: messages + visible });
    }
    for (const { arrival } of places.values()) await arrival?.finish();
  }

  for (const [name, { sessions, messages }] of totals)
    report.brought.push(`Conversation ${name}: ${counted(messages, "message")} in ${counted(sessions, "session")}`);
  for (const [why, count] of omissions) report.leave(counted(count, "message"), why);
  if (deleted > 0) report.leave(counted(deleted, "transcript"), "What was deleted in OpenClaw");
  if (totals.size > 0)
    report.leave(
      "pictures and files, the model's thinking, summaries, and tool results outside the owner's chats",
      ALWAYS,
    );
}
