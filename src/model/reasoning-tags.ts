// Some models write their reasoning into the text, between tags, and some servers pass it on as it is.

const NAMES = ["think", "thinking", "thought"];
const TAGS = NAMES.flatMap((name) => [`<${name}>`, `</${name}>`]);
/** This many characters after a tag show whether the text only mentions it. */
const LOOKAHEAD = 12;

/** Their chat templates may write the opening tag, so that the reply holds only the closing one. */
const MAY_START_IN_REASONING = /\br1\b|qwq|think|reason|qwen-?3|glm|minimax|nemotron/i;

const SENTENCE_START = /(^|\n) {0,3}$|[.!?。！？] ?$/;
const SENTENCE_GOES_ON = /^( \p{Ll}|[.,;:)"'`”’])/u;
const NAMES_THE_TAG = /^ (is|are|and|or|tags?|blocks?|marks|means|opens|starts)\b/;

function endsInCode(text: string): boolean {
  const fences = text.match(/^\s*(```|~~~)/gm) ?? [];
  const spans = text.slice(text.lastIndexOf("\n") + 1).match(/`+/g) ?? [];
  return fences.length % 2 === 1 || spans.length % 2 === 1;
}

function opensReasoning(before: string, after: string): boolean {
  if (!before.trim()) return !NAMES_THE_TAG.test(after);
  return SENTENCE_START.test(before) && !SENTENCE_GOES_ON.test(after) && !endsInCode(before);
}

/** For a closing tag that has no opening one. */
function closesReasoning(before: string, after: string): boolean {
  const standsApart = SENTENCE_START.test(before) || /[^\s"'(“‘]$/.test(before) || /^\n\n\S/.test(after);
  return standsApart && !SENTENCE_GOES_ON.test(after) && !endsInCode(before);
}

/** Whether this model's replies start inside reasoning, with no opening tag. Unset until a reply has shown it. */
type TagHistory = { startsInReasoning?: boolean };

/** Takes the reasoning out of one reply as it streams. A tag that the answer mentions, or shows in code, stays. */
export class ReasoningFilter {
  #answer = "";
  #unsent = "";
  #pending = "";
  #closingTag: RegExp | undefined;
  /** No tag has come yet, so all of the text so far may turn out to be reasoning. */
  #mayBeReasoning = true;
  #dropsSpace = false;

  constructor(
    private readonly history: TagHistory,
    private readonly isSuspected: boolean,
    private readonly onText: ((delta: string) => void) | undefined,
  ) {}

  push(delta: string): void {
    this.#pending += delta;
    this.#scan(false);
    const holds = this.#mayBeReasoning && (this.history.startsInReasoning ?? this.isSuspected);
    if (!holds) this.#send();
  }

  /** Says that the server sent reasoning in a field of its own, so the text starts with the answer. */
  noteSeparateReasoning(): void {
    this.#mayBeReasoning = false;
  }

  /** The whole answer. Reasoning that was never closed is left out. */
  end(): string {
    this.#scan(true);
    this.#send();
    if (this.#answer.trim()) this.history.startsInReasoning ??= false;
    return this.#answer;
  }

  #send(): void {
    if (!this.#unsent || !/\S/.test(this.#answer)) return;
    this.onText?.(this.#unsent);
    this.#unsent = "";
  }

  #take(length: number): string {
    const taken = this.#pending.slice(0, length);
    this.#pending = this.#pending.slice(length);
    return taken;
  }

  #keep(text: string): void {
    const kept = this.#dropsSpace ? text.trimStart() : text;
    this.#dropsSpace &&= !kept;
    this.#answer += kept;
    this.#unsent += kept;
  }

  #startOver(): void {
    this.#answer = this.#unsent = "";
    this.#dropsSpace = true;
  }

  #scan(isLast: boolean): void {
    while (this.#pending && (this.#closingTag ? this.#skipReasoning(this.#closingTag) : this.#readAnswer(isLast)));
  }

  /** This and `#readAnswer` return false when they need more text. */
  #skipReasoning(closingTag: RegExp): boolean {
    const found = closingTag.exec(this.#pending);
    if (!found) {
      this.#pending = this.#pending.slice(-2 * LOOKAHEAD);
      return false;
    }
    this.#take(found.index + found[0].length);
    this.#closingTag = undefined;
    return true;
  }

  #readAnswer(isLast: boolean): boolean {
    const start = this.#pending.indexOf("<");
    this.#keep(this.#take(start < 0 ? this.#pending.length : start));
    if (start < 0) return false;

    const head = this.#pending.slice(0, LOOKAHEAD).toLowerCase();
    const tag = TAGS.find((each) => head.startsWith(each));
    const isUndecided = tag
      ? this.#pending.length < tag.length + LOOKAHEAD
      : TAGS.some((each) => each.startsWith(head));
    if (isUndecided && !isLast) return false;
    const written = this.#take(tag?.length ?? 1);
    if (!tag || !this.#actOn(tag)) this.#keep(written);
    return true;
  }

  /** False for a tag that belongs to the answer. */
  #actOn(tag: string): boolean {
    const isBlank = !this.#answer.trim();
    if (tag.startsWith("</")) {
      if (!(this.#mayBeReasoning || isBlank) || !closesReasoning(this.#answer, this.#pending)) return false;
      if (!isBlank) this.history.startsInReasoning = true;
      this.#mayBeReasoning = false;
      this.#startOver();
      return true;
    }
    this.#mayBeReasoning = false;
    if (!opensReasoning(this.#answer, this.#pending)) return false;
    if (isBlank) this.#startOver();
    // Reasoning may quote its own closing tag in a span of code.
    this.#closingTag = new RegExp(`(?<!\\s\`)</${tag.slice(1)}`, "i");
    return true;
  }
}

/** For a text that is already whole. */
export function withoutReasoning(text: string): string {
  const filter = new ReasoningFilter({}, false, undefined);
  filter.push(text);
  return filter.end();
}

/**
 * Makes a filter for each of one model's replies. `onText` gets the answer piece by piece. A model that is known or
 * suspected to leave out the opening tag has its text held back until the closing one, or the reply's end.
 */
export function reasoningFilters(modelId: string): (onText?: (delta: string) => void) => ReasoningFilter {
  const history: TagHistory = {};
  return (onText) => new ReasoningFilter(history, MAY_START_IN_REASONING.test(modelId), onText);
}
