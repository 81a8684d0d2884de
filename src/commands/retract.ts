// What `/undo` and `/retry` share: finding the last exchange, who may take it back, and saying what stays of it.

import { clip, oneLine } from "../../common/text.js";
import { type InboundCommand, isAtLeast, type Sender } from "../../queue/messages.js";
import { closeDigestOffer } from "../agent/end-turn.js";
import { raiseEpoch } from "../compaction/start.js";
import { observe } from "../context/economy/cache-stats.js";
import type { Retraction } from "../context/entries.js";
import { type Ask, type Exchange, lastExchange, repeatsExchange } from "../context/exchange.js";
import { frame, withoutTags } from "../context/frames.js";
import { textOf } from "../context/messages.js";
import { untrustedIn } from "../context/provenance.js";
import { withRetraction } from "../context/retracted.js";
import { contextTokens } from "../context/size.js";
import { viewBefore } from "../context/view.js";
import { FORGOTTEN } from "../memory/text/passages.js";
import { type CommandContext, CommandError } from "./command.js";
import { effectsOf, listEffects } from "./effects.js";
import { stillRunning } from "./jobs.js";
import { takeCompactionBack } from "./uncompact.js";

const QUOTED_CHARS = 80;
/** The user's list fits one message on every platform. */
const MAX_EFFECTS = { user: 10, model: 40 };

const FOR_MODEL = {
  retry:
    "The user wants a new answer to the above. Your first is no longer shown, but what its calls did still stands. Do not repeat them needlessly:",
  undo: "The user took back a request and your answer, which are no longer shown. Do not go on with it. What your calls did still stands:",
};
const UNCOMPACTED = "The summary covered it, so that compaction is taken back too.";
const FLUSHED = "Notes may have been saved from it for a compaction. /memory lists them.";

export const isDueTask = ({ entry }: Ask): boolean =>
  entry.kind === "user" && textOf(entry.parts).startsWith("<besom-schedule ");

/** Its words, unless some have been forgotten since. */
export function wordsOf({ entry, altered }: Ask): string {
  if (altered === "forgotten") return FORGOTTEN;
  return entry.kind === "user" ? entry.text : (withoutTags(entry.text).split("\n", 1)[0] ?? "");
}

/** Those whose words it answered. A job that ended meanwhile only reported to them. */
export const askersOf = ({ opener, asks }: Exchange): Sender[] =>
  asks.flatMap((ask) => ((ask === opener || ask.kind === "user") && ask.entry.sender) || []);

/** Names it as a person would: `"write a limerick" and 1 more message`. */
function nameOf({ opener, asks }: Exchange): string {
  const [first = opener, ...more] = asks.filter((ask) => ask === opener || ask.kind === "user");
  const words = clip(oneLine(wordsOf(first)), QUOTED_CHARS);
  const kind = first.kind === "aside" ? "the job's report " : isDueTask(first) ? "the reminder " : "";
  const others = more.length ? ` and ${more.length} more ${more.length > 1 ? "messages" : "message"}` : "";
  return (words ? `${kind}"${words}"` : "the attachment") + others;
}

async function isInSummary({ chat }: CommandContext, exchange: Exchange): Promise<boolean> {
  const compaction = chat.view.summary?.entry;
  if (!compaction || compaction.seq < exchange.from) return false;
  const { number, activeFrom } = chat.state.session;
  const summarised = await chat.store.read(chat.id, number, compaction.previousFrom, activeFrom - 1);
  const earlier = [...summarised, ...chat.entries.filter(({ seq }) => seq < exchange.from)];
  return repeatsExchange(compaction.summary, exchange, earlier);
}

/** A summary cannot be edited, so any compaction that covers the exchange is taken back first. */
async function findExchange(context: CommandContext, { name, sender }: InboundCommand): Promise<Exchange> {
  for (;;) {
    const exchange = lastExchange(context.chat.view);
    if (!exchange) throw new CommandError(`There is nothing to ${name} in this session.`);
    if (exchange !== "summarised" && !(await isInSummary(context, exchange))) return exchange;
    if (!isAtLeast(sender.role, "guest"))
      throw new CommandError(`The last exchange has been summarised, so only users on the allow list can ${name} it.`);
    await takeCompactionBack(context);
  }
}

function checkIsOwn(exchange: Exchange, { name, sender }: InboundCommand): void {
  const askers = askersOf(exchange);
  if (sender.role !== "owner" && !(askers.length && askers.every(({ id }) => id === sender.id)))
    throw new CommandError(`The last exchange is someone else's, so only they or an owner can ${name} it.`);
}

export type Retracted = {
  exchange: Exchange;
  name: string;
  /** What the user should know besides, as paragraphs. */
  remarks: string[];
};

/** Takes the last exchange, or only its answer, out of the view. `check` may refuse before anything is called off. */
export async function retract(
  context: CommandContext,
  command: InboundCommand,
  reason: Retraction["reason"],
  check?: (exchange: Exchange) => Promise<unknown>,
): Promise<Retracted> {
  const { chat, toolbox, compactions } = context;
  const { state } = chat;
  const { session } = state;
  if (command.argument)
    throw new CommandError(
      `/${reason} acts on the last exchange, and takes no words. Send it alone, as often as needed.`,
    );
  // Commands are run between turns, or while one is suspended. That one belongs to the last exchange.
  closeDigestOffer(chat);
  state.turn = undefined;
  const compactionsBefore = session.compactions;
  await chat.loadPruned();
  const exchange = await findExchange(context, command);
  checkIsOwn(exchange, command);
  await check?.(exchange);

  const { from } = exchange;
  const [effects, flush] = await Promise.all([effectsOf(exchange.items, toolbox), compactions.lastFlush(chat.id)]);
  // The model wrote the calls, so they may repeat any untrusted text that it could see.
  const untrusted = untrustedIn(chat.view)?.level;
  // The last request that stays cached ended just before the previous answer.
  const previous = chat.view.items.findLast(({ kind, seq }) => kind === "assistant" && seq < from);
  const kept = viewBefore(chat.view, previous?.seq ?? 0);
  state.cacheStats = observe(state.cacheStats, { kind: "shortened", tokens: contextTokens(kept) });
  raiseEpoch(context);
  chat.append({ kind: "retraction", reason, from });
  session.retracted = withRetraction(session.retracted, { reason, from, seq: session.lastSeq });
  if (effects.length) {
    const text = frame("notice", `${FOR_MODEL[reason]}\n${listEffects(effects, MAX_EFFECTS.model)}`);
    chat.append({ kind: "aside", topic: "notice", text, untrusted });
  }
  const remarks = [
    effects.length > 0 && `What I had already done stays done:\n${listEffects(effects, MAX_EFFECTS.user)}`,
    effects.length > 0 && stillRunning(await context.jobs.list(chat.id)),
    session.compactions < compactionsBefore && UNCOMPACTED,
    flush?.session === session.number && flush.through >= from && FLUSHED,
  ];
  return { exchange, name: nameOf(exchange), remarks: remarks.flatMap((remark) => remark || []) };
}
