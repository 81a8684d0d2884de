// Imports the conversations, one batch of messages at a time.

import { counted } from "../../../common/format.js";
import { yieldPeriodically } from "../../../common/wait.js";
import { plainName } from "../../attachments/frames.js";
import { IMPORTED_PLATFORMS, type ImportedAccess } from "./access.js";
import { attribute, type MessageBatch, nameOf, OMISSIONS, type Origin, TERMINAL } from "./attribute.js";
import { isVisible } from "./entries.js";
import type { Report } from "./run.js";
import { type Destination, importedUpTo, SessionImporter, targetChatOf } from "./sessions.js";
import type { Source } from "./source.js";
import { conversationsOf, type Events, findTranscripts, type Transcript } from "./transcripts.js";

const NO_CHANNEL = "Private chats that Discord could not be asked about: set DISCORD_BOT_TOKEN, and run this again";
const BUSY = "Chats that were busy for a whole minute: run this again";
const NEVER_COPIED = "pictures and files, the model's thinking, summaries, and tool results outside the owner's chats";

function soleUserOf({ isSingleUser, channels }: ImportedAccess): Origin | undefined {
  const owners = IMPORTED_PLATFORMS.flatMap((platform) =>
    channels[platform].access.owners.map((id): Origin => ({ platform, kind: "private", id })),
  );
  return isSingleUser ? (owners[0] ?? TERMINAL) : undefined;
}

function titleOf({ origin, messages }: MessageBatch): string {
  const person = messages.find((message) => message.__openclaw?.senderName)?.__openclaw?.senderName;
  return plainName((origin.kind === "group" ? origin.title : person) || origin.id);
}

function* eventsUntilDamage(transcript: Transcript, report: Report): Events {
  try {
    yield* transcript.events();
  } catch {
    report.skip(transcript.id, "Transcripts that are missing, or what follows the damage in them");
  }
}

/** Without a destination, as in a dry run, it only counts. */
export async function copyConversations(source: Source, access: ImportedAccess, report: Report, to?: Destination) {
  const inputs = { conversations: conversationsOf(source), soleUser: soleUserOf(access), seen: source.seen };
  const { transcripts, deleted } = await findTranscripts(source);
  const totals = new Map<string, { sessions: number; messages: number }>();
  const omissions = new Map<string, number>();
  const known = new Map<string, Map<string, number>>();
  // Yield to the event loop, or the timer that renews the maintenance lock would never run.
  const yieldIfDue = yieldPeriodically();

  async function openImporter(destination: Destination, { id: source }: Transcript, batch: MessageBatch) {
    const target = await targetChatOf(batch.origin, titleOf(batch), destination);
    if (!target) return undefined;
    const upTo = known.get(target.chat.id) ?? (await importedUpTo(destination.store, target.chat));
    known.set(target.chat.id, upTo);
    return new SessionImporter(destination, target, { source, upTo: upTo.get(source) ?? -1 });
  }

  for (const transcript of transcripts) {
    /** By origin. `resets` is that of the batches in the origin's newest session: a change starts a new session. */
    const targets = new Map<string, { importer: SessionImporter | undefined; resets?: number }>();
    for (const batch of attribute(transcript.key, eventsUntilDamage(transcript, report), inputs)) {
      await yieldIfDue();
      if (typeof batch === "string") {
        omissions.set(OMISSIONS[batch], (omissions.get(OMISSIONS[batch]) ?? 0) + 1);
        continue;
      }
      const name = nameOf(batch.origin);
      const target = targets.get(name) ?? { importer: to && (await openImporter(to, transcript, batch)) };
      targets.set(name, target);
      const { importer } = target;
      const fresh = batch.messages.filter(({ storedAt }) => storedAt > (importer?.imported.upTo ?? -1));
      const visible = fresh.filter(isVisible).length;
      const opensSession = target.resets !== batch.resets;
      if (opensSession && !visible) continue;
      if (to && !(await importer?.add(fresh, opensSession))) {
        report.skip(name, importer ? BUSY : NO_CHANNEL);
        continue;
      }
      target.resets = batch.resets;
      const { sessions = 0, messages = 0 } = totals.get(name) ?? {};
      totals.set(name, { sessions: sessions + Number(opensSession), messages: messages + visible });
    }
    for (const { importer } of targets.values()) await importer?.finish();
  }

  for (const [name, { sessions, messages }] of totals)
    report.imported.push(`Conversation ${name}: ${counted(messages, "message")} in ${counted(sessions, "session")}`);
  for (const [why, count] of omissions) report.skip(counted(count, "message"), why);
  if (deleted > 0) report.skip(counted(deleted, "transcript"), "What was deleted in OpenClaw");
  if (totals.size > 0) report.skip(NEVER_COPIED, "In every conversation");
}
