// The words by which a model says that it has nothing to say. besom asks for NO_REPLY. The others are OpenClaw's,
// which imported workspaces and skills still ask for.

const MARKERS = ["NO_REPLY", "HEARTBEAT_OK", "ANNOUNCE_SKIP", "REPLY_SKIP"];
const MARKER = `(?:${MARKERS.join("|")})`;
const ANY = new RegExp(MARKER, "i");

/** Models set a marker in bold, code, quotes or JSON, or repeat it. */
const SIGNS = String.raw`[\s\p{P}\x60<>~]*`;
const OPENING = String.raw`^(?:\s*\x60{3}[a-z]+\n)?${SIGNS}(?:\w+"\s*:\s*")?`;
const NOTHING_ELSE = new RegExp(`${OPENING}(?:${MARKER}${SIGNS})+$`, "iu");
const FIRST_WORD = new RegExp(`${OPENING}(?<![a-z_])([a-z][a-z_]*)?$`, "iu");
const ENVELOPE_BEGUN = /^\s*(?:`{3}[a-z]*\s*)?(?:\{\s*(?:"\w*"?\s*:?\s*)?)?$/;
const LONGEST_SILENT_REPLY = 120;

/** Matches code, which is skipped, or else a run of markers with any bold or brackets around it. */
const CODE = String.raw`^[ \t]*(\x60{3,}|~{3,})[^\x60\n]*\n[^]*?(?:^[ \t]*\1|$(?![^]))|\x60[^\x60\n]+\x60`;
const WRAPPED = String.raw`[*_[(<]{0,3}${MARKER}(?:[ \t]{0,3}${MARKER})*[*_\])>]{0,3}`;
const CODE_OR_MARKER = new RegExp(String.raw`${CODE}|(?<!\w)(${WRAPPED})`, "gm");
/** How much of the text on each side of a marker decides what it is. */
const CONTEXT_CHARS = 200;

const LINE_START = /(?:^|\n) {0,3}$/;
const LINE_END = /^[.!。]?[ \t]*(?=\r?\n|$)/;
const SENTENCE_END =
  /(?:(?<!\be\.g|\bi\.e|(?:^|\n) *\d+)[.!?…。！？][*_)"”]*|\p{Extended_Pictographic}\ufe0f?)[ \t]*$/u;
const NEXT_SENTENCE =
  /^(?:[.!。:：,]\s+|[。：，]|\s*[—–]\s*|\s+-+\s+|[ \t]+(?=[\p{Lu}\p{N}\p{So}*])|(?=\p{Lu}\p{Ll}))/u;
/** Words that cannot end a sentence, or that take a marker as their object, in languages where the object comes last. */
const LEAD_IN_WORDS = [
  String.raw`is|are|was|be|as|with|of|to|or|and|the|just|only|exactly|e\.g\.|called|word|token|marker`,
  "(?:say|send|use|type|write|return|output|answer|mean)s?|repl(?:y|ies)",
  "mit|als|oder|und|nur|einfach|wort|lautet|(?:antwort|schreib|sag|send)e|met|alleen|med",
  "avec|par|comme|ou|et|est|juste|simplement|mot|réponds|répondez|écris|écrivez",
  "con|com|como|es|é|è|o|y|e|solo|sólo|apenas|palabra|palavra|parola|responde|responda|rispondi|escribe|escreva|scrivi",
  "или|и|просто|только|слово|словом|ответь|ответьте|отвечаю|напиши|напишите|пишу",
].join("|");
/** The same where words are not parted by spaces. */
const LEAD_IN_ENDINGS = "回复|回覆|回答|输出|輸出|返回|发送|發送|写|寫|是|或|和|は";
/** Text after which a marker is part of the content: an unfinished sentence, a list item, a heading or a quote. */
const LEADS_IN = new RegExp(
  String.raw`(?:[:：=→]\**\s*|(?:^|\n)[ \t]*(?:[-*+>]|#+|\d+[.)])?[ \t]+|(?<![\p{L}\d_])(?:${LEAD_IN_WORDS}) +|(?:${LEAD_IN_ENDINGS}) *)$`,
  "iu",
);

type Found = { start: number; end: number; before: string; after: string };

export const isSilent = (text: string): boolean => {
  const reply = text.trim();
  return reply.length <= LONGEST_SILENT_REPLY && NOTHING_ELSE.test(reply);
};

function markersIn(text: string): Found[] {
  return [...text.matchAll(CODE_OR_MARKER)]
    .filter((match) => match[2] !== undefined)
    .map(({ index: start, 0: { length } }) => {
      const end = start + length;
      const before = text.slice(Math.max(0, start - CONTEXT_CHARS), start);
      return { start, end, before, after: text.slice(end, end + CONTEXT_CHARS) };
    });
}

/** If the marker is a line or a sentence by itself, returns the punctuation to remove with it. */
function standingAlone({ before, after }: Found): string | undefined {
  if (/[:：]\**\s*$/.test(before)) return undefined;
  return LINE_START.test(before) || SENTENCE_END.test(before) ? LINE_END.exec(after)?.[0] : undefined;
}

/** Like `standingAlone`, for a marker that opens or closes the reply on a line with other words. */
function atEdge({ before, after }: Found): string | undefined {
  if (!before) return NEXT_SENTENCE.exec(after)?.[0];
  return !after && /[\s\P{ASCII}]$/u.test(before) && !LEADS_IN.test(before) ? "" : undefined;
}

/** Removes the silence markers from a reply. A marker that the reply talks about, or shows as code, stays. */
export function withoutSilence(reply: string): string {
  const text = reply.trim();
  if (!ANY.test(text)) return text;
  if (isSilent(text)) return "";
  const markers = markersIn(text);
  const isSubject = markers.some((found) => (standingAlone(found) ?? atEdge(found)) === undefined);
  let words = "";
  let from = 0;
  for (const found of markers) {
    const punctuation = standingAlone(found) ?? (isSubject ? undefined : atEdge(found));
    if (punctuation === undefined) continue;
    words += text.slice(from, found.start).trimEnd();
    from = found.end + punctuation.length;
  }
  return (words + text.slice(from)).trim();
}

const LAST_WORD = /(?<![\w*[(<])[*_[(<]{0,3}([A-Z][A-Z_]*)[\s*_\])>.!:,—–-]*$/;
const mayBecomeMarker = (word: string): boolean => MARKERS.some((marker) => marker.startsWith(word));

/** The same for a reply that is still streaming. An end that may yet turn out to be a marker is held back. */
export function withoutSilenceSoFar(text: string): string {
  if (text.length <= LONGEST_SILENT_REPLY) {
    const first = FIRST_WORD.exec(text);
    const word = first?.[1] ?? "";
    // "No" and "He" start too many replies to be kept waiting.
    const mayBeSilent = first && mayBecomeMarker(/^[A-Z][a-z]+$/.test(word) ? word : word.toUpperCase());
    if (mayBeSilent || ENVELOPE_BEGUN.test(text) || isSilent(text)) return "";
  }
  const tail = text.slice(-CONTEXT_CHARS);
  const [end = "", word = ""] = LAST_WORD.exec(tail) ?? [];
  const isOpen = MARKERS.includes(word.replace(/_+$/, "")) || (end.endsWith(word) && mayBecomeMarker(word));
  return withoutSilence(isOpen ? text.slice(0, text.length - end.length) : text);
}
