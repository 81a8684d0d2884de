// Takes waiting messages into the transcript, and makes the edits that belong between turns.

import { randomUUID } from "node:crypto";
import { counted } from "../../common/format.js";
import type { Queued } from "../../queue/lease.js";
import type { DueTask, InboundMessage } from "../../queue/messages.js";
import { frameMessage, overheardText } from "../attachments/frames.js";
import { plain } from "../chat/batch.js";
import { OVERHEARD } from "../chat/port.js";
import { sessionTitle } from "../chat/state.js";
import { applyCandidate } from "../compaction/apply.js";
import { cacheExpiresAt } from "../context/economy/cache-stats.js";
import { shouldApply } from "../context/economy/compaction.js";
import { enclose } from "../context/frames.js";
import { readOn } from "../context/long-result.js";
import { filesIn, planImageCleanup } from "../context/media.js";
import { planPrune } from "../context/prune.js";
import { abridge, textTokens } from "../context/tokens.js";
import { projection } from "../context/view.js";
import { scrubText } from "../memory/forget/scrub.js";
import { refOf } from "../memory/text/passages.js";
import { queueDelay } from "../usage/meter.js";
import type { Desk } from "./desk.js";
import { type ModelProfile, profileOf } from "./profile.js";
import { edit, isOutdated, renewPrefix } from "./setup.js";
import { costInputsOf } from "./situation.js";
import { joinSuspended } from "./suspend.js";

/** More than can fit, however short they are. */
const OVERHEARD_MESSAGES = 100;
const OVERHEARD_TOKENS = 3000;

export type Ask = InboundMessage | DueTask;

/** Group talk that did not address besom is stored, and causes no model call. */
export async function overhear({ chat }: Desk, items: Queued<InboundMessage>[]): Promise<void> {
  for (const { value: message } of items) {
    chat.overhear({ kind: "user", sender: message.sender, text: overheardText(message), parts: [] }, message.at);
    chat.state.chat = message.chat;
  }
  chat.done(...items);
  await chat.commit();
}

async function joinOverheard({ chat, runtime, workspace }: Desk, { limits, settings }: ModelProfile): Promise<void> {
  const { overheard, stamp } = chat.state;
  const first = overheard.joinedSeq + 1;
  if (first > overheard.lastSeq) return;
  const from = Math.max(first, overheard.lastSeq - OVERHEARD_MESSAGES + 1);
  const [entries, forgotten] = await Promise.all([
    runtime.store.read(chat.id, OVERHEARD, from, overheard.lastSeq),
    runtime.memory.forgetting.tombstones.stored(workspace),
  ]);
  overheard.joinedSeq = overheard.lastSeq;
  const budget = Math.min(OVERHEARD_TOKENS, limits.summaryBudget);
  const texts: string[] = [];
  const ref = (seq: number) => refOf({ session: OVERHEARD, seq });
  let room = budget;
  let shownFrom = overheard.lastSeq + 1;
  for (const entry of entries.toReversed()) {
    if (entry.kind !== "user") continue;
    const gap = (offset: number) => `\n[… for the rest, ${readOn(ref(entry.seq), offset)} …]\n`;
    const stored = { chatId: chat.id, stamp, session: OVERHEARD, entry };
    const words = scrubText(entry.text, (part) => forgotten.hidesStored(stored, part));
    const said = { ...entry, text: abridge(words, budget / 3, gap) };
    const text = frameMessage(said, { timeZone: settings.userTimezone, group: true });
    room -= textTokens(text);
    if (room < 0) break;
    texts.unshift(text);
    shownFrom = entry.seq;
  }
  if (shownFrom > first) {
    const missing = `${counted(shownFrom - first, "earlier message")}, #${ref(first)} to #${ref(shownFrom - 1)}`;
    texts.unshift(`[Left out: ${missing}. recall reads them by ref, or finds them by words.]`);
  }
  if (texts.length) chat.append({ kind: "aside", topic: "overheard", text: enclose("overheard", texts.join("\n")) });
}

async function attachRecalled({ chat, runtime, workspace }: Desk, text: string): Promise<void> {
  const { number: session, activeFrom: before } = chat.state.session;
  const skip = new Set(chat.entries.flatMap((entry) => (entry.kind === "aside" && entry.quotes) || []));
  const found = await runtime.memory.attach({ chatId: chat.id, workspace, session, before, text, skip });
  if (!found) return;
  const shown = enclose("recalled", found.text, { note: "From earlier in this chat. Use it only if it helps." });
  chat.append({ kind: "aside", topic: "recall", text: shown, quotes: found.quotes, untrusted: found.untrusted });
}

/** The edits that cost little or nothing when the cache is cold anyway. */
async function refreshPrefix(desk: Desk, profile: ModelProfile): Promise<void> {
  const { chat, runtime } = desk;
  const { state } = chat;
  const inputs =
    state.upkeep?.readyTokens && profile.settings.compaction.enabled && costInputsOf(profile, state, chat.view);
  if (inputs && shouldApply(state.cacheStats, inputs)) return applyCandidate(desk);
  const isCold = Date.now() >= cacheExpiresAt(state.cacheStats);
  if (isCold && (await isOutdated(runtime, profile, chat.view.prefix))) await renewPrefix(desk);
}

function shorten(desk: Desk, { pruning, limits, settings }: ModelProfile): void {
  const { chat, runtime } = desk;
  const images = planImageCleanup(chat.view);
  if (images.length) edit(chat, projection(chat.view, "images", images, false));

  const now = Date.now();
  if (pruning.side !== "client" || now - chat.state.pruneClock < pruning.ttlMs) return;
  const results = planPrune(chat.view, limits.window, settings.contextPruning);
  if (!results.length) return;
  edit(chat, projection(chat.view, "prune", results, false));
  chat.state.pruneClock = now;
  desk.log.info({ results: results.length }, "pruned old tool results");
  runtime.meter({ kind: "prune" });
}

/** A quarter of the window, in characters as dense as the message's own. */
const maxCharsFor = ({ text }: Ask, { limits }: ModelProfile): number =>
  Math.floor(
    limits.messageBudget * Math.min(3, (text.length + 1) / (textTokens(text) || 1) + Number(text.length < 200)),
  );

/** The messages share one turn, and must have the same rights. */
export async function openTurn(desk: Desk, items: Queued<Ask>[]): Promise<void> {
  const { chat, runtime, workspace, mediaFolder } = desk;
  const { state } = chat;
  const asks = items.map(({ value }) => value);
  const { order, value: newest } = items.at(-1) as Queued<Ask>;
  const { sender: asker } = newest;
  const startedAt = Date.now();
  for (const { id } of items) runtime.meter(queueDelay("inbox", id));
  if (newest.kind === "message") state.chat = newest.chat;
  desk.preview.start(newest.address);

  const profile = await profileOf(runtime, state);
  const { traits } = profile.model;
  const taken = [];
  for (const ask of asks) {
    const options = { mediaFolder, workspace, traits, maxChars: maxCharsFor(ask, profile), signal: chat.lease.signal };
    taken.push({ ask, ...(await runtime.attachments.take(ask, options)) });
  }

  await refreshPrefix(desk, profile);
  await joinOverheard(desk, profile);
  await attachRecalled(desk, taken.map(({ text }) => text).join("\n"));
  for (const { ask, text, parts, problems } of taken) {
    const files = filesIn(ask.kind === "message" ? ask.attachments : []);
    const untrusted = (ask.kind === "task" && ask.untrusted) || undefined;
    chat.append({ kind: "user", sender: ask.sender, text, parts, files, untrusted }, ask.at);
    state.session.title ||= sessionTitle(text);
    if (problems.length) chat.say(ask.address, plain(problems.join("\n")));
  }
  shorten(desk, profile);

  state.turn = joinSuspended(desk, {
    id: randomUUID(),
    order,
    address: newest.address,
    asker,
    askerIds: [...new Set(asks.map(({ sender }) => sender.id))],
    settles: asks.map(({ id }) => id),
    purpose: newest.kind === "task" ? "schedule" : "reply",
    task: newest.kind === "task" ? { text: newest.text, untrusted: newest.untrusted, runOf: newest.runOf } : undefined,
    startedAt,
    steps: 0,
    recoveries: 0,
  });
  state.payer = asker;
  if (newest.kind === "message") {
    state.activeAt = startedAt;
    const { dueKey } = runtime.bus.lane("heartbeat");
    if (profile.heartbeatMs) chat.write(["ZADD", dueKey, "NX", startedAt + profile.heartbeatMs, chat.id]);
  }
  chat.done(...items);
  await chat.commit();
}
