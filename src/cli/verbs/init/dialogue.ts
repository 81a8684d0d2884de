// Questions on a terminal, or answers from a pipe, a line each.
import { EventEmitter, once } from "node:events";
import { createInterface, type Interface } from "node:readline";
import { Writable } from "node:stream";

export class Dialogue {
  readonly interactive = Boolean(process.stdin.isTTY && process.stdout.isTTY);
  readonly #reader: Interface;
  readonly #lines: string[] = [];
  readonly #news = new EventEmitter();
  #isHidden = true;
  #isOver = false;

  constructor() {
    // What is typed shows only during an open question, so a token that is pasted early stays hidden too.
    const echo = new Writable({
      write: (chunk, _encoding, done) => {
        if (!this.#isHidden) process.stdout.write(chunk);
        done();
      },
    });
    const terminal = Boolean(process.stdin.isTTY);
    this.#reader = createInterface({
      input: process.stdin,
      output: echo,
      terminal,
      historySize: 0,
      crlfDelay: Infinity,
    });
    this.#reader.on("line", (line) => {
      this.#isHidden = true;
      this.#lines.push(line.trim());
      this.#news.emit("news");
    });
    this.#reader.on("close", () => {
      this.#isOver = true;
      this.#news.emit("news");
    });
    this.#reader.on("SIGINT", () => {
      this.close();
      console.log("\nStopped. What was checked so far is saved.");
      process.exit(130);
    });
  }

  /** The next line, trimmed. Undefined once the input has ended, or the signal is aborted. */
  async ask(
    question: string,
    { secret, signal }: { secret?: boolean; signal?: AbortSignal },
  ): Promise<string | undefined> {
    const shows = this.interactive && !secret && !this.#isOver && this.#lines.length === 0;
    this.#isHidden = !shows;
    if (shows) {
      this.#reader.setPrompt(question);
      this.#reader.prompt();
    } else process.stdout.write(question);
    while (this.#lines.length === 0 && !this.#isOver && !signal?.aborted) {
      await once(this.#news, "news", { signal }).catch(() => undefined);
    }
    this.#isHidden = true;
    const line = signal?.aborted ? undefined : this.#lines.shift();
    // Half an answer must not become the start of the next one.
    if (shows && signal?.aborted) this.#reader.write("", { ctrl: true, name: "u" });
    if (!shows || line === undefined) console.log();
    return line;
  }

  close(): void {
    this.#reader.close();
  }
}
