// Calls the search process. There the model and SQLite hold up no chat, and a crash of theirs takes none down.
import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { MINUTE_MS } from "../../../common/dates.js";
import { forkHelper } from "../../../common/subprocess.js";
import type { Engine } from "./engine.js";
import type { EngineCall, EngineMessage } from "./engine-main.js";

const MAIN = new URL("./engine-main.js", import.meta.url);
/** A search leaves many short-lived buffers, which only a collection gives back. */
const SMALL_HEAP = ["--max-semi-space-size=4", "--heap-growing-percent=40"];
const NATIVE_CRASHES: (string | null)[] = ["SIGILL", "SIGSEGV", "SIGBUS", "SIGABRT"];
/** Longer than it takes to rewrite a very large index. */
const MAX_SILENCE_MS = 5 * MINUTE_MS;
const CHECK_MS = 5000;
/** By then it is busy with something long, or hangs. */
const STALLED_CHECKS = 2;

type Pending = { resolve(result: never): void; reject(error: Error): void };

/** The process is started by the first call, and by the first after it has ended. */
export class EngineProcess {
  /** Why the installed model does not run here. Search then goes by words until besom is restarted. */
  modelFailure: string | undefined;
  #child: ChildProcess | undefined;
  #isClosed = false;
  #calls = 0;
  /** Counted, not timed, so that a machine that has slept does not take it for silence. */
  #silentChecks = 0;
  readonly #pending = new Map<number, Pending>();

  constructor(private readonly modelFolder: string | undefined) {}

  /** True while it leaves calls unanswered, so that there is no point in waiting for another. */
  get isStalled(): boolean {
    return this.#silentChecks >= STALLED_CHECKS;
  }

  call<Method extends keyof Engine>(
    method: Method,
    ...args: Parameters<Engine[Method]>
  ): Promise<Awaited<ReturnType<Engine[Method]>>> {
    return new Promise((resolve, reject) => {
      if (this.#isClosed) throw new Error("besom is shutting down.");
      const call: EngineCall = { id: ++this.#calls, method, args };
      this.#child ??= this.#start();
      this.#pending.set(call.id, { resolve, reject });
      // A process that dies while it is being sent a call is reported by its exit.
      if (this.#child.connected) this.#child.send(call, () => {});
    });
  }

  /** Resolves once the process has ended, and refuses later calls. SQLite rolls back what it was writing. */
  async close(): Promise<void> {
    this.#isClosed = true;
    const child = this.#child;
    if (!child) return;
    child.ref();
    if (child.kill("SIGKILL")) await once(child, "exit");
  }

  #start(): ChildProcess {
    const child = forkHelper(MAIN, this.modelFolder && !this.modelFailure ? [this.modelFolder] : [], [
      ...SMALL_HEAP,
      "--expose-gc",
    ]);
    const watch = setInterval(() => {
      if (this.#pending.size === 0) return;
      // A call may rightly take hours, and the process answers others meanwhile.
      if (this.#silentChecks++ === 0) this.call("ping").catch(() => {});
      if (this.#silentChecks * CHECK_MS < MAX_SILENCE_MS) return;
      child.kill("SIGKILL");
      ended("it stopped answering");
    }, CHECK_MS).unref();
    const ended = (cause: string) => {
      if (this.#child !== child) return;
      clearInterval(watch);
      this.#child = undefined;
      this.#silentChecks = 0;
      if (NATIVE_CRASHES.includes(cause)) this.modelFailure = `It crashed with ${cause}.`;
      for (const { reject } of this.#pending.values()) reject(new Error(`The search process ended (${cause}).`));
      this.#pending.clear();
    };
    return child
      .on("message", (message: EngineMessage) => this.#receive(message))
      .on("error", ({ message }) => ended(message))
      .on("exit", (code, signal) => ended(signal ?? `exit code ${code}`));
  }

  #receive(message: EngineMessage): void {
    this.#silentChecks = 0;
    if (message.kind === "model-failed") {
      this.modelFailure = message.reason;
      return;
    }
    const pending = this.#pending.get(message.id);
    this.#pending.delete(message.id);
    if (message.kind === "done") pending?.resolve(message.result as never);
    else pending?.reject(Object.assign(new Error(), message.error));
  }
}
