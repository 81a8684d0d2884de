// The interactive terminal: finished text scrolls away above, and a preview and the prompt stay below it.
import { clearScreenDown, createInterface, cursorTo, type Interface, type Key, moveCursor } from "node:readline";
import type { Readable, Writable } from "node:stream";

const PROMPT = "> ";
const CONTINUATION = "… ";
/** Asks the terminal to mark where a paste starts and ends. */
const BRACKETED_PASTE = { on: "\x1b[?2004h", off: "\x1b[?2004l" };

export type Output = Writable & { columns?: number; rows?: number };
export type ScreenEvents = { message(text: string): void; interrupt(): void; end(): void };

export class Screen {
  readonly #editor: Interface;
  #open = true;
  #preview = "";
  #pasting = false;
  /** The lines of a paste, which wait for Enter. */
  #held: string[] = [];

  constructor(
    input: Readable,
    private readonly output: Output,
    private readonly events: ScreenEvents,
  ) {
    const beforeKey = (_text: unknown, key: Key) => this.#beforeKey(key);
    this.#editor = createInterface({ input, output, terminal: true, historySize: 500 });
    input.prependListener("keypress", beforeKey);
    this.#editor.on("line", (line) => this.#take(line));
    this.#editor.on("SIGINT", () => events.interrupt());
    this.#editor.on("close", () => {
      input.off("keypress", beforeKey);
      this.#erase();
      this.#open = false;
      output.write(BRACKETED_PASTE.off);
      events.end();
    });
    output.write(BRACKETED_PASTE.on);
    this.#draw();
  }

  /** Prints text permanently, replacing any preview. What the user is typing is kept. */
  print(text: string): void {
    if (this.#open) this.#erase();
    this.output.write(`${text}\n\n`);
    this.#preview = "";
    if (this.#open) this.#prompt("");
  }

  preview(text: string): void {
    this.#preview = text;
    this.#draw();
  }

  get previewing(): boolean {
    return this.#preview !== "";
  }

  close(): void {
    if (this.#open) this.#editor.close();
  }

  #beforeKey({ name }: Key): void {
    if (name === "paste-start" || name === "paste-end") this.#pasting = name === "paste-start";
    // Enter leaves whatever readline has drawn on the screen, so the preview is erased first.
    if ((name === "return" || name === "enter") && this.#preview) this.#draw("");
  }

  #take(line: string): void {
    this.#held.push(line);
    if (!this.#pasting) setImmediate(() => this.#submit());
    this.#editor.setPrompt(this.#pasting ? CONTINUATION : "");
    this.#editor.prompt();
  }

  /** Runs after all the keys that came together, so a paste is one message even where the terminal does not mark it. */
  #submit(): void {
    const lines = this.#editor.line || this.#pasting ? [] : this.#held.splice(0);
    this.#draw();
    const text = lines.join("\n");
    if (text.trim()) this.events.message(text);
  }

  #draw(preview = this.#preview): void {
    if (!this.#open) return;
    this.#erase();
    this.#prompt(preview);
  }

  /** The preview is part of the prompt, so that readline wraps it and knows where the cursor is. */
  #prompt(preview: string): void {
    const above = preview && `${this.#tail(preview)}\n`;
    this.#editor.setPrompt(above + (this.#held.length > 0 ? CONTINUATION : PROMPT));
    // readline would first move up over the rows that it drew last. They are erased, and it miscounts them after a paste.
    Object.assign(this.#editor, { prevRows: 0 }).prompt(true);
  }

  /** The end that fits the screen, since rows that scroll off cannot be redrawn. Non-ASCII counts as two columns. */
  #tail(text: string): string {
    const { columns, rows } = this.output;
    const width = columns || 80;
    let room = Math.max(1, (rows || 24) - 6);
    const kept: string[] = [];
    const lines = text.slice(-room * width).split("\n");
    for (const line of lines.reverse().map((each) => each.replaceAll("\t", "  "))) {
      const needed = 1 + Math.floor(line.replace(/[^ -~]/g, "..").length / width);
      kept.unshift(needed > room ? line.slice(-Math.floor((room * width) / 2)) : line);
      room -= needed;
      if (room <= 0) break;
    }
    return kept.join("\n").toWellFormed();
  }

  #erase(): void {
    moveCursor(this.output, 0, -this.#editor.getCursorPos().rows);
    cursorTo(this.output, 0);
    clearScreenDown(this.output);
  }
}
