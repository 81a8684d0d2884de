// What each platform makes of a message. Each throws at markup that the platform would refuse or misread.

const TAG = /<(\/?)(b|i|s|a|code|pre|blockquote)(?: href="([^"<>]*)"| class="language-[^"<>]*")?>/;
const NAMED = { lt: "<", gt: ">", amp: "&" };

export function readTelegram(html: string) {
  const read = { text: "", outsideCode: "", entities: 0, hrefs: [] as string[] };
  const open: string[] = [];
  const parts = html.split(TAG);
  for (let at = 0; at < parts.length; at += 4) {
    const [raw, closes, tag, href] = parts.slice(at, at + 4);
    if (/[<>]|&(?!lt;|gt;|amp;)/.test(raw)) throw new Error(`Unescaped: ${raw}`);
    const text = raw.replace(/&(\w+);/g, (_all, name) => NAMED[name]);
    read.text += text;
    read.outsideCode += open.includes("code") || open.includes("pre") ? text.replace(/[@:]/g, " ") : text;
    if (!tag) continue;
    if (closes) {
      if (open.pop() !== tag) throw new Error(`Closed out of turn: ${tag}`);
      continue;
    }
    const namesLanguage = tag === "code" && open.at(-1) === "pre";
    const isCode = !namesLanguage && (tag === "code" || tag === "pre");
    if (open.includes(tag) || (isCode && open.some((outer) => outer !== "blockquote"))) {
      throw new Error(`${tag} cannot lie inside ${open}`);
    }
    open.push(tag);
    if (!namesLanguage) read.entities++;
    if (href) read.hrefs.push(href);
  }
  if (open.length > 0) throw new Error(`Left open: ${open}`);
  return read;
}

/** Reads a message that should hold no markup at all. */
export function readDiscordText(content: string): string {
  // An address is shown as it stands, backslashes included, and ends at a space or a bracket.
  const literal = /\\([^\dA-Za-z\s])|<(https?:\/\/[^\s>]+)>|(https?:\/\/[^\s<]+)/g;
  const live = /[\\*_~`|[<]|:\w+:|^ *([>#-]|\d+\.)/m.exec(content.replace(literal, "%"));
  if (live) throw new Error(`Discord would act on ${live[0]}`);
  if (/https?\\:/.test(content)) throw new Error("Discord would show the backslash in an address");
  return content.replace(literal, "$1$2$3");
}
