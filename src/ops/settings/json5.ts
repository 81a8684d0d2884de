import JSON5 from "json5";

const TOKEN =
  /\/\/.*|\/\*[\s\S]*?\*\/|"[^"\\]*(?:\\[\s\S][^"\\]*)*"|'[^'\\]*(?:\\[\s\S][^'\\]*)*'|[{}[\]:,]|[^\s{}[\]:,"'/]+|\S/g;

/** Brackets, colons, commas, names and values, with their places. Comments are left out. */
export const tokensOf = (text: string): RegExpExecArray[] =>
  [...text.matchAll(TOKEN)].filter(([token]) => !/^\/[/*]/.test(token));

export const keyOf = (token: string): string => token.replace(/^["']|["']$/g, "");

/** JSON5 lets a repeated key replace the first, which would drop a whole block of settings without a word. */
function repeatedKeys(text: string, tokens: RegExpMatchArray[]): string[] {
  const problems: string[] = [];
  const open: string[][] = [];
  for (const [at, { 0: token, index }] of tokens.entries()) {
    if (token === "{") open.push([]);
    else if (token === "}") open.pop();
    else if (tokens[at + 1]?.[0] === ":") {
      const key = keyOf(token);
      const isRepeat = open.at(-1)?.includes(key);
      open.at(-1)?.push(key);
      if (!isRepeat) continue;
      const line = text.slice(0, index).split("\n").length;
      problems.push(
        `${open.map((keys) => keys.at(-1)).join(".")}: is set a second time on line ${line}. Join the two.`,
      );
    }
  }
  return problems;
}

function hintFor(what: string, text: string): string {
  if (/[“”‘’]/.test(what)) return "Use straight quotes.";
  if (what.includes("'{'") && /\{\s*"mcpServers"/.test(text))
    return 'Paste "mcpServers": { … } among the other settings, without the braces around it.';
  return "Look for a missing comma, quote or bracket there or just before.";
}

/** `value` is missing after a syntax error. No problem quotes a line, since a line may hold a key. */
export function parseJson5(saved: string): { value?: unknown; problems: string[] } {
  const text = saved.replace(/\r\n?/g, "\n");
  const tokens = tokensOf(text);
  if (tokens.length === 0) return { value: {}, problems: [] };
  try {
    // A Discord id has more digits than a number keeps.
    const exact = text.replace(TOKEN, (token) =>
      /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${token}"` : token,
    );
    return { value: JSON5.parse(exact), problems: repeatedKeys(text, tokens) };
  } catch (error) {
    const { message, lineNumber, columnNumber } = error as SyntaxError & { lineNumber: number; columnNumber: number };
    const what = message.replace(/^JSON5: | at \d+:\d+$/g, "");
    const hint = hintFor(what, text);
    return { problems: [`line ${lineNumber}, column ${columnNumber}: ${what}. ${hint}`] };
  }
}
