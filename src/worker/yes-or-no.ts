// Reads a plain yes or no. Anything that says more, such as "yes, but in /tmp", is neither.

/** People also say these to show that they have read something. */
const NOTED = "ok|okay|d'accord|vale|claro|так|네|넵|예|응|ㅇㅇ|그래|좋아|좋아요|はい|うん|好|好的|👍|👌|✅";
const YES = `${NOTED}|yes|yeah|yep|yup|y|sure|approve|approved|confirm|confirmed|go ahead|go for it|go on|do it|run it|
proceed|ja|oui|sí|si|sim|tak|evet|да|давай|해|해줘|해주세요|승인|진행해|いいよ|どうぞ|是|是的|可以|对|نعم|हाँ|हां`;
const NO = `no|nope|nah|n|deny|denied|don't|dont|do not|don't do it|don't run it|cancel|
nein|non|não|nao|nee|nej|nie|hayır|нет|ні|아니|아니요|아니오|아뇨|ㄴㄴ|안돼|안 돼|하지마|하지 마|취소|
いいえ|だめ|やめて|不|不要|不行|不用|否|لا|नहीं|👎|❌`;
const COURTESY = "please|pls|thanks|thank you|just|and|bitte|danke|merci|por favor|gracias|пожалуйста|спасибо";
const MAX_LENGTH = 60;

/** Matches one or more of `phrases`, with courtesies between them, each followed by a space. */
function madeOf(phrases: string): RegExp {
  const courtesies = `(?:(?:${COURTESY}) )*`;
  return new RegExp(`^${courtesies}(?:(?:${phrases.replaceAll("\n", "")}) ${courtesies})+$`, "u");
}
const [ONLY_YES, ONLY_NO, ONLY_NOTED] = [madeOf(YES), madeOf(NO), madeOf(NOTED)];
const ONLY_BUTTON = madeOf("approve|deny");

/** Each word is followed by a space. */
function wordsOf(text: string): string {
  if (text.length > MAX_LENGTH) return "";
  const words = text
    .normalize()
    .toLowerCase()
    .replaceAll("’", "'")
    .replace(/@\w+|\p{Emoji_Modifier}|\uFE0F/gu, "")
    .replace(/\p{Extended_Pictographic}/gu, " $& ")
    .split(/[\s.,!¡。，、！~]+/u)
    .filter(Boolean);
  return `${words.join(" ")} `;
}

export function yesOrNo(text: string): "approve" | "deny" | undefined {
  const words = wordsOf(text);
  return ONLY_YES.test(words) ? "approve" : ONLY_NO.test(words) ? "deny" : undefined;
}

export const mayOnlyAcknowledge = (text: string): boolean => ONLY_NOTED.test(wordsOf(text));

/** A button's own word can be meant for nothing else. */
export const namesButton = (text: string): boolean => ONLY_BUTTON.test(wordsOf(text));
