// The web and mail addresses that a text holds, in a form in which they can be compared.

const WITH_SCHEME = String.raw`https?://[^\s<>"\x60\\]+`;
const BARE = String.raw`(?<![\w.-])(?:[\w.+-]{1,64}@)?(?:[a-z\d-]{1,63}\.){1,8}[a-z]{2,24}(?![\w@-])(?::\d{1,5})?(?:[/?][^\s<>"\x60\\]*)?`;
const ADDRESS = new RegExp(`${WITH_SCHEME}|${BARE}`, "gi");
/** The part before the @ is compared in lower case, because phones capitalise it. */
const MAILBOX = /^[\w.+-]+@/;
const FILE_NAME = /^[^/?]+\.(?:csv|docx?|html?|jpe?g|js|json|log|md|pdf|png|py|sh|ts|txt|xlsx?|ya?ml|zip)$/i;
/** Endings that may belong to the sentence and not to the address: punctuation, or a word with no space before it. */
const ENDINGS = [/\P{ASCII}.*$/u, /[)\]|].*$/, /(?<=\)).+$/, /[.,;:!?'*_)\]}]$/, /[.,;:!?'*_)\]}]{1,4}$/];
/** Only the endings that are too short to smuggle data in: one mark, a bracket, or a Korean particle. */
const SHORT_ENDINGS = [/[.,;:!?。]$/, /(?:[을를은는이가에의와과]|에서|으?로)$/, /[)\]]$/];

export function parseAddress(typed: string): URL | undefined {
  const text = typed.trim();
  const whole = /^[a-z][a-z\d+.-]*:(?!\d)/i.test(text) ? text : `https://${text}`;
  return URL.canParse(whole) ? new URL(whole) : undefined;
}

export const siteOf = ({ host }: URL): string => host.replace(/^www\./, "");

/** A key for comparison. It ignores the scheme, `www.` and a final slash, which are too small to smuggle data. */
export const addressKey = (url: URL): string =>
  `${url.username}:${url.password}@${siteOf(url)}${url.pathname.replace(/\/$/, "")}${url.search}`;

function readingsIn(text: string, endings: RegExp[]): string[][] {
  // A Markdown link's text may be an address too, and must not run on into its target. JSON may escape slashes.
  const found = text.replaceAll("](", "] (").replaceAll("\\/", "/").match(ADDRESS) ?? [];
  return found
    .filter((written) => !FILE_NAME.test(written))
    .map((written) => written.replace(MAILBOX, (name) => name.toLowerCase()))
    .map((written) => {
      const readings = new Set([written, written.replaceAll("&amp;", "&")]);
      for (const ending of endings) for (const each of [...readings]) readings.add(each.replace(ending, ""));
      return [...readings].flatMap((each) => parseAddress(each) ?? []).map(addressKey);
    })
    .filter((keys) => keys.length > 0);
}

/** For each address in a generated text, the keys of all its possible readings. */
export const addressesIn = (text: string): string[][] => readingsIn(text, SHORT_ENDINGS);

export function notGivenIn(texts: readonly string[], addresses: string[][]): string[][] {
  if (!addresses.length) return [];
  const given = new Set(texts.flatMap((text) => readingsIn(text, ENDINGS).flat()));
  return addresses.filter((keys) => !keys.some((key) => given.has(key)));
}
