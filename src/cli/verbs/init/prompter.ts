// Asks questions on a terminal, or reads the answers from a pipe, one on each line.
import { EventEmitter, once } from "node:events";
import { createInterface, type Interface } from "node:readline";
import { Writable } from "node:stream";

export class Prompter {
  readonly interactive = Boolean(process.stdin.isTTY && process.stdout.isTTY);
  readonly #reader: Interface;
  readonly #lines: string[] = [];
  readonly #events = new EventEmitter();
  #isHidden = true;
  #hasEnded = false;

  constructor() {
    // Input is echoed only while a non-secret question is open, so a token that is pasted early stays hidden too.
    const echo = new Writable({
      write: (chunk, _encoding, done) => {
        if (!this.#isHidden) process.stdout.write(chunk);
        done();
      },
    });
    const input = process.stdin;
    const terminal = Boolean(input.isTTY);
    this.#reader = createInterface({ input, output: echo, terminal, historySize: 0, crlfDelay: Infinity });
    this.#reader.on("line", (line) => {
      this.#isHidden = true;
      this.#lines.push(line.trim());
      this.#events.emit("input");
    });
    this.#reader.on("close", () => {
      this.#hasEnded = true;
      this.#events.emit("input");
    });
    this.#reader.on("SIGINT", () => {
      this.close();
      console.log("\nStopped. What was checked so far is saved.");
      process.exit(130);
    });
  }

  /** The next line, trimmed. Undefined once the input has ended, or the signal is aborted. */
  async ask(question: string, { secret, signal }: { secret?: boolean; signal?: AbortSignal }) {
    const shows = this.interactive && !secret && !this.#hasEnded && this.#lines.length === 0;
    this.#isHidden = !shows;
    if (shows) {
      this.#reader.setPrompt(question);
      this.#reader.prompt();
    } else process.stdout.write(question);
    while (this.#lines.length === 0 && !this.#hasEnded && !signal?.aborted) {
      await once(this.#events, "input", { signal }).catch(() => undefined);
    }
    this.#isHidden = true;
    const line = signal?.aborted ? undefined : this.#lines.shift();
    // Clear what was half typed, so that it does not become the start of the next answer.
    if (shows && signal?.aborted) this.#reader.write("", { ctrl: true, name: "u" });
    if (!shows || line === undefined) console.log();
    return line;
  }

  close(): void {
    this.#reader.close();
  }
}
