// Takes waiting messages into the transcript, and makes the edits that belong between turns.

import { randomUUID } from "node:crypto";
import type { Held } from "../../queue/hold.js";
import type { DueTask, InboundMessage } from "../../queue/messages.js";
import { counted } from "../common/format.js";
import { applyCandidate } from "../compaction/apply.js";
import { cacheExpiresAt, shouldApply } from "../context/economy.js";
import { projection } from "../context/edits.js";
import { readOn } from "../context/long-result.js";
import { filesIn, planImageCleanup } from "../context/media.js";
import { planPrune } from "../context/prune.js";
import { enclose } from "../context/text.js";
import { abridge, textTokens } from "../context/tokens.js";
import { frameMessage, overheardText } from "../intake/frames.js";
import { scrubText } from "../memory/forget/scrub.js";
import { refOf } from "../memory/passages.js";
import { plain } from "../session/batch.js";
import { OVERHEARD } from "../session/port.js";
import { sessionTitle } from "../session/state.js";
import { queueDelay } from "../worker/meter.js";
import { heartbeatOf } from "../worker/runtime.js";
import type { Desk } from "./desk.js";
import { type Profile, profileOf } from "./profile.js";
import { edit, isOutdated, renewSetup } from "./setup.js";
import { situationOf } from "./situation.js";
import { joinSuspended } from "./suspend.js";

/** More than can fit, however short they are. */
const OVERHEARD_MESSAGES = 100;
const OVERHEARD_TOKENS = 3000;

export type Ask = InboundMessage | DueTask;

/** Group talk that did not address besom is stored, and causes no model call. */
export async function overhear({ chat }: Desk, items: Held<InboundMessage>[]): Promise<void> {
  for (const { value: message } of items) {
    chat.overhear({ kind: "user", sender: message.sender, text: overheardText(message), parts: [] }, message.at);
    chat.state.chat = message.chat;
  }
  chat.done(...items);
  await chat.commit();
}

async function joinOverheard({ chat, runtime, workspace }: Desk, { limits, settings }: Profile): Promise<void> {
  const { overheard, stamp } = chat.state;
  const first = overheard.joinedSeq + 1;
  if (first > overheard.lastSeq) return;
  const from = Math.max(first, overheard.lastSeq - OVERHEARD_MESSAGES + 1);
  const [entries, forgotten] = await Promise.all([
    runtime.store.read(chat.id, OVERHEARD, from, overheard.lastSeq),
    runtime.memory.forgetting.tombstones.stored(workspace),
  ]);
  overheard.joinedSeq = overheard.lastSeq;
  const budget = Math.min(OVERHEARD_TOKENS, limits.tenth);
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
  chat.append({ kind: "aside", topic: "recall", text: shown, quotes: found.quotes, taints: found.taints });
}

/** The edits that cost little or nothing when the cache is cold anyway. */
async function refreshPrefix(desk: Desk, profile: Profile): Promise<void> {
  const { chat, runtime } = desk;
  const { state } = chat;
  const situation =
    state.upkeep?.readyTokens && profile.settings.compaction.enabled && situationOf(profile, state, chat.view);
  if (situation && shouldApply(state.rhythm, situation)) return applyCandidate(desk);
  const isCold = Date.now() >= cacheExpiresAt(state.rhythm);
  if (isCold && (await isOutdated(runtime, profile, chat.view.setup))) await renewSetup(desk);
}

function shorten(desk: Desk, { pruning, limits, settings }: Profile): void {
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
const maxCharsFor = ({ text }: Ask, { limits }: Profile): number =>
  Math.floor(limits.quarter * Math.min(3, (text.length + 1) / (textTokens(text) || 1) + Number(text.length < 200)));

/** The messages share one turn, and must have the same rights. */
export async function openTurn(desk: Desk, items: Held<Ask>[]): Promise<void> {
  const { chat, runtime, workspace, mediaFolder } = desk;
  const { state } = chat;
  const asks = items.map(({ value }) => value);
  const { order, value: newest } = items.at(-1) as Held<Ask>;
  const { sender: asker } = newest;
  const startedAt = Date.now();
  for (const { id } of items) runtime.meter(queueDelay("inbox", id));
  if (newest.kind === "message") state.chat = newest.chat;
  desk.preview.start(newest.address);

  const profile = await profileOf(runtime, state);
  const { traits } = profile.model;
  const taken = [];
  for (const ask of asks) {
    const options = { mediaFolder, workspace, traits, maxChars: maxCharsFor(ask, profile), signal: chat.hold.signal };
    taken.push({ ask, ...(await runtime.intake.take(ask, options)) });
  }

  await refreshPrefix(desk, profile);
  await joinOverheard(desk, profile);
  await attachRecalled(desk, taken.map(({ text }) => text).join("\n"));
  for (const { ask, text, parts, problems } of taken) {
    const files = filesIn(ask.kind === "message" ? ask.attachments : []);
    const taints = (ask.kind === "task" && ask.exposed) || undefined;
    chat.append({ kind: "user", sender: ask.sender, text, parts, files, taints }, ask.at);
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
    task: newest.kind === "task" ? { text: newest.text, exposed: newest.exposed, runOf: newest.runOf } : undefined,
    startedAt,
    steps: 0,
    recoveries: 0,
  });
  state.payer = asker;
  if (newest.kind === "message") {
    state.activeAt = startedAt;
    const { dueKey } = heartbeatOf(runtime.bus);
    if (profile.heartbeatMs) chat.write(["ZADD", dueKey, "NX", startedAt + profile.heartbeatMs, chat.id]);
  }
  chat.done(...items);
  await chat.commit();
}
