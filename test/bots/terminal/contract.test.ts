import { readFileSync } from "node:fs";
import { PassThrough, Writable } from "node:stream";
import xterm from "@xterm/headless";
import { vi } from "vitest";
import { TerminalAdapter } from "../../../bots/terminal/adapter.js";
import { TERMINAL_ACCESS } from "../../../bots/terminal/descriptor.js";
import { adapterContract, OWNER } from "../contract.js";

const COLUMNS = 200;

/** A message as the terminal prints it: its text, then its file or its choices. */
function read(printed) {
  const [, text, name, path, choices = ""] = /^(.*?)(?:\n📎 +(.+): (.+)|\n(\[1\] .+))?$/s.exec(printed);
  return { text, buttons: choices.split(/ *\[\d\] /).slice(1), file: path && { name, bytes: readFileSync(path) } };
}

adapterContract("The terminal", async () => {
  vi.stubEnv("TERM", "xterm");
  const terminal = new xterm.Terminal({ cols: COLUMNS, scrollback: 2000, convertEol: true, allowProposedApi: true });
  const input = new PassThrough();
  const output = new Writable({ write: (chunk, _encoding, done) => terminal.write(chunk, done) });
  const { active } = terminal.buffer;
  const lines = () => Array.from({ length: active.length }, (_, row) => active.getLine(row).translateToString().trim());
  const type = (text) => input.write(`\x1b[200~${text.replaceAll("\n", "\r")}\x1b[201~\r`);
  return {
    adapter: () =>
      new TerminalAdapter({ input, output: Object.assign(output, { columns: COLUMNS }), interactive: true }),
    access: TERMINAL_ACCESS,
    textLimit: Number.POSITIVE_INFINITY,
    isListening: () => lines().includes(">"),
    say: (_userId, text) => type(text),
    press: (_userId, label) => type(label),
    shown(where) {
      // Print cannot be changed, so a question that has been answered counts as gone.
      const screen = lines()
        .join("\n")
        .replace(/^.*\n\[1\] .*\n\n> .+$/gm, "")
        .replace(/^>.*$/gm, "");
      return where === OWNER ? (screen.match(/.+(\n.+)*/g) ?? []).map(read) : [];
    },
    close: () => terminal.dispose(),
  };
});
