// Models format a summary's headings in many ways. This rewrites them all as `## Name`.

export const HEADINGS = ["Context", "Standing rules", "Decisions", "Open asks", "Language"] as const;

/** Hashes, emphasis, bullets, numbers, emoji, brackets and tags. */
const BEFORE = /^(?:<(?:h\d|b|strong|p|div|span)\b[^>]*>|(?:[ivx]{1,3}|[a-e])[.)]|(?:section|part)(?= \d)|[^\p{L}])*/iu;
const AFTER = /^(?:<\/\w+>|\([^)]{0,40}\)|[^\p{L}\p{N}])*$/u;
const SEPARATOR =
  /^(?:<\/\w+>|[*_"\]\s])*[:：](?:<\/\w+>|[*_]+(?=\s))?|^(?:\*\*|__|<\/\w+>|[\]>])\s*[-–—]?|^\s+[-–—|]\s/;
const UNDERLINE = /^\s*(={3,}|-{3,})\s*$/;
const LONGEST_MARKUP = 30;

type Found = { name: string; line: number; body: string; rank: number };

function headingIn(text: string, line: number): Found | undefined {
  const markup = BEFORE.exec(text.slice(0, LONGEST_MARKUP))?.[0] ?? "";
  const words = text.slice(markup.length);
  const name = HEADINGS.find(
    (each) => words.slice(0, each.length).toLowerCase().replace(/[-_]/, " ") === each.toLowerCase(),
  );
  if (!name) return undefined;
  const rest = words.slice(name.length);
  const hashed = markup.includes("#") ? 2 : 0;
  if (rest.length < 2 * LONGEST_MARKUP && AFTER.test(rest)) return { name, line, body: "", rank: 2 + hashed };
  const separator = SEPARATOR.exec(rest.slice(0, LONGEST_MARKUP))?.[0];
  // "## Context The user keeps bees" is a heading only where the section has no better one.
  if (separator === undefined)
    return hashed && rest.startsWith(" ") ? { name, line, body: rest.trim(), rank: 0 } : undefined;
  // A line such as "- Language: Python" is more likely a fact in another section.
  const isListed = /^\s*[-•*] (?!\*\*)/.test(markup);
  return { name, line, body: rest.slice(separator.length).trim(), rank: hashed + Number(!isListed) };
}

/** For each heading, picks the most clearly marked line. A tie goes to the first line after the previous heading. */
function chooseHeadings(lines: string[]): Found[] {
  const all = lines.flatMap((text, line) => headingIn(text, line) ?? []);
  const chosen: Found[] = [];
  for (const name of HEADINGS) {
    const named = all.filter((each) => each.name === name);
    const best = named.filter(({ rank }) => named.every((other) => other.rank <= rank));
    const found = best.find(({ line }) => line > (chosen.at(-1)?.line ?? -1)) ?? best[0];
    if (found) chosen.push(found);
  }
  return chosen;
}

export function withPlainHeadings(summary: string): string {
  const unfenced = summary.trim().replace(/^```(?:markdown|md|text)?\r?\n([\s\S]*)\n```$/, "$1");
  const lines = unfenced.split(/\r?\n/);
  const headings = new Map(chooseHeadings(lines).map((found) => [found.line, found]));
  if (!headings.size) return lines.join("\n");
  return lines
    .flatMap((text, line) => {
      const found = headings.get(line);
      if (found) return `## ${found.name}\n${found.body}`.trim();
      // Any other heading belongs to the section that it stands in.
      return headings.has(line - 1) && UNDERLINE.test(text) ? [] : text.replace(/^## /, "### ");
    })
    .join("\n");
}
