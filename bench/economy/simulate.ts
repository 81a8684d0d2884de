// Plays a conversation against the real policy, on a virtual clock, and adds up the bill. The view, the requests, the
// cuts, the pruning and every decision are besom's own; this file stands in for the worker that calls them.
import type { ChatState } from "../../src/chat/state.js";
import { type CacheEvent, type CostInputs, NEW_CACHE_STATS, observe } from "../../src/context/economy/cache-stats.js";
import { shouldApply, shouldPrepare } from "../../src/context/economy/compaction.js";
import { chooseTtl } from "../../src/context/economy/lifetime.js";
import { renewalAt, shouldRenew } from "../../src/context/economy/renewal.js";
import type { Entry, EntryBody } from "../../src/context/entries.js";
import { type AssistantBlock, textPart } from "../../src/context/messages.js";
import { type Prompt, toPrompt, withInstruction } from "../../src/context/prompt.js";
import { planPrune } from "../../src/context/prune.js";
import { type CacheTtl, type Prices, promptSize } from "../../src/context/request.js";
import { contextTokens } from "../../src/context/size.js";
import { buildView, EMPTY_PREFIX, projection, type View } from "../../src/context/view.js";
import { dollars } from "../../src/model/prices.js";
import { costInputsOf, usualCut } from "../../src/requests/cost-inputs.js";
import { type ModelProfile, requestFor } from "../../src/requests/profile.js";
import { type ServerRules, SimulatedServer } from "./server.js";
import type { Turn } from "./workloads.js";

const SIZES = {
  fixed: 1500,
  /** What the model writes in a flush and in a summary, and what besom adds to the summary. */
  flush: 60,
  summary: 1300,
  carried: 200,
  instruction: 350,
  userFrame: 25,
  /** What an empty call is estimated at. */
  call: 26,
  /** The output of a renewal, where the API takes no limit of 0. */
  renewal: 16,
};

export type Setup = {
  profile: ModelProfile;
  server: ServerRules;
  /** A fixed lifetime, in place of the economy's choice. */
  ttl?: CacheTtl;
  /** Whether the economy compacts early. The limit compaction always happens. */
  compacts: boolean;
  /** The host sleeps between messages, so no renewal is ever sent. */
  sleeps?: boolean;
};

export type Bill = { dollars: number; compactions: number; summaries: number; renewals: number; prunes: number };

const words = (tokens: number): string => "word".repeat(tokens);
const PREFIX = { ...EMPTY_PREFIX, system: words(SIZES.fixed) };
const SENDER = { id: "1", name: "", role: "owner" } as const;

class Chat {
  readonly bill: Bill = { dollars: 0, compactions: 0, summaries: 0, renewals: 0, prunes: 0 };
  private readonly server: SimulatedServer;
  private readonly profile: ModelProfile;
  private cacheStats = NEW_CACHE_STATS;
  private now = 0;
  private pruneClock = 0;
  private lastSeq = 0;
  private entries: Entry[] = [];
  private built: View | undefined;
  /** The first entry that the ready candidate keeps. */
  private keepFrom: number | undefined;

  constructor(private readonly setup: Setup) {
    this.profile = setup.profile;
    this.server = new SimulatedServer(setup.server, SIZES.fixed);
    this.append(PREFIX);
  }

  play({ pauseMs, user, steps, reply }: Turn): void {
    this.idleUntil(this.now + pauseMs);
    if (this.keepFrom !== undefined && shouldApply(this.cacheStats, this.inputs(false))) this.apply();
    this.append({ kind: "user", sender: SENDER, text: "", parts: [textPart(words(user + SIZES.userFrame))] });
    this.prune();
    for (const [index, { call, result, takesMs }] of steps.entries()) {
      const callId = `${this.lastSeq}`;
      const input = { "": words(Math.max(0, call - SIZES.call)) };
      this.request(index > 0, call, { type: "call", id: callId, name: "read", input });
      this.append({ kind: "result", callId, tool: "read", parts: [textPart(words(result))], isError: false });
      this.now += takesMs;
    }
    this.request(steps.length > 0, reply, textPart(words(reply)));
    if (this.setup.compacts && shouldPrepare(this.cacheStats, this.inputs(false))) this.prepare();
  }

  private idleUntil(end: number): void {
    const { view, profile } = this;
    const inputs = this.inputs(false);
    while (!this.setup.sleeps) {
      const at = renewalAt(this.cacheStats, inputs);
      if (at === undefined || at >= end) break;
      inputs.now = this.now = Math.max(this.now, at);
      if (!shouldRenew(this.cacheStats, inputs)) break;
      const asked = toPrompt({ ...view, items: view.items.slice(0, -1) });
      const output = profile.model.traits.anthropicCredential ? 0 : SIZES.renewal;
      this.observe({ kind: "renewal", at: this.now, ...this.call(asked, this.cacheStats.ttl, output) });
      this.bill.renewals++;
    }
    this.now = end;
  }

  private prune(): void {
    const { pruning, limits, settings } = this.profile;
    if (pruning.side !== "client" || this.now - this.pruneClock < pruning.ttlMs) return;
    const results = planPrune(this.view, limits.window, settings.contextPruning);
    if (!results.length) return;
    this.append(projection(this.view, "prune", results, false));
    this.observe({ kind: "edit" });
    this.bill.prunes++;
  }

  private request(inToolLoop: boolean, output: number, written: AssistantBlock): void {
    if (contextTokens(this.view) > this.profile.limits.earliest) {
      this.prepare();
      this.apply();
    }
    const { view, now: at } = this;
    const ttl = this.setup.ttl ?? chooseTtl(this.cacheStats, this.inputs(inToolLoop));
    const { usage, cleared } = this.call(toPrompt(view), ttl, output);
    this.observe({ kind: "request", at, opensTurn: !inToolLoop, usage, cleared, ttl });
    this.pruneClock = at;
    const call = { model: "", usage, promptTokens: promptSize(usage), estimate: view.estimate, cleared };
    this.append({ kind: "assistant", content: [written], call });
  }

  private prepare(): void {
    const prompt = toPrompt(this.view);
    for (const purpose of ["flush", "summary"] as const) {
      const asked = withInstruction(prompt, words(SIZES.instruction));
      this.observe({ kind: "upkeep", at: this.now, purpose, ...this.call(asked, this.cacheStats.ttl, SIZES[purpose]) });
    }
    this.keepFrom = usualCut(this.view, this.profile)?.keepFrom;
    this.bill.summaries++;
  }

  private apply(): void {
    const { keepFrom = 0 } = this;
    this.entries = this.entries.filter(({ seq }) => seq >= keepFrom);
    const carried = {
      summary: "",
      request: "",
      media: [],
      identifiers: [],
      text: words(SIZES.summary + SIZES.carried),
    };
    const place = { keepFrom, previousFrom: 0, tokensBefore: 0, tokensAfter: 0, midTurn: false };
    this.append({ kind: "compaction", reason: "economy", ...carried, ...place });
    this.append(PREFIX);
    this.keepFrom = undefined;
    this.observe({ kind: "edit" });
    this.bill.compactions++;
  }

  private call(prompt: Prompt, ttl: CacheTtl, output: number) {
    const request = requestFor(this.profile, this.view, prompt, { ttl, effort: undefined, mediaFolder: "" });
    const answer = this.server.answer(request, output, this.now);
    this.bill.dollars += dollars(this.profile.model.prices(promptSize(answer.usage)) as Prices, answer.usage);
    return answer;
  }

  private inputs(inToolLoop: boolean): CostInputs {
    const { keepFrom, now } = this;
    const phase = { kind: "ready", tokens: SIZES.summary + SIZES.carried };
    const state = { compaction: keepFrom === undefined ? undefined : { keepFrom, phase } } as ChatState;
    return Object.assign(costInputsOf(this.profile, state, this.view) as CostInputs, { now, inToolLoop });
  }

  private observe(event: CacheEvent): void {
    this.cacheStats = observe(this.cacheStats, event);
  }

  private get view(): View {
    this.built ??= buildView(this.entries);
    return this.built;
  }

  private append(body: EntryBody): void {
    this.entries.push({ ...body, seq: ++this.lastSeq, at: this.now });
    this.built = undefined;
  }
}

export function simulate(turns: Turn[], setup: Setup): Bill {
  const chat = new Chat(setup);
  for (const turn of turns) chat.play(turn);
  return chat.bill;
}
