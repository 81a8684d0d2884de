// The private Redis server, shared by all besom processes of one home. Each process holds the pipe `users` open, and
// the server holds a lock on the folder. So only one server runs, and it stops when its last user exits or crashes.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, closeSync, mkdirSync, openSync, readFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { SetupError } from "../../common/errors.js";
import { addressOf, type LocalAddress, listeningArguments, ping } from "./address.js";
import { isDiskFull, manifestOf, trimDamagedTail } from "./disk.js";
import { claim, countClaims, holdPipe, isHeld, systemEnv } from "./pipes.js";
import { provideServerProgram } from "./program.js";

export const USERS_PIPE = "users";
const SILENCE_LIMIT_MS = 20_000;
const STOP_LIMIT_MS = 2000;

const SETTINGS = Object.entries({
  appendonly: "yes",
  appendfsync: "always",
  "aof-load-truncated": "yes",
  // Redis and Valkey have different snapshot formats, but any later version of either can read plain commands.
  "aof-use-rdb-preamble": "no",
  // Start-up replays the file, so it is kept short.
  "auto-aof-rewrite-min-size": "16mb",
  save: "",
  "maxmemory-policy": "noeviction",
  maxclients: "1000",
  "latency-tracking": "no",
  loglevel: "warning",
}).flatMap(([name, value]) => [`--${name}`, value]);

/** Runs the server, and stops it when `users`, on descriptor 3, has no holder left. The claim is descriptor 4. */
const SUPERVISOR = `umask 077
"$@" 3<&- & server=$!
{ read -r _ <&3; kill $server; } 4<&- & watcher=$!
wait $server
kill $watcher`;

export class LocalServer {
  readonly #folder: string;
  readonly #users: string;
  readonly #logFile: string;
  #usersDescriptor: number | undefined;
  #program: string | undefined;
  #address: LocalAddress | undefined;
  #starting: Promise<LocalAddress> | undefined;

  constructor(folder: string) {
    this.#folder = resolve(folder);
    this.#users = join(this.#folder, USERS_PIPE);
    this.#logFile = join(this.#folder, "redis.log");
  }

  /** Resolves once the folder's server answers, and starts it if none runs. */
  reach(): Promise<LocalAddress> {
    this.#starting ??= this.#reach()
      .catch(async (cause: Error) => {
        const isFull = await isDiskFull(this.#folder).catch(() => false);
        if (cause instanceof SetupError && !isFull) throw cause;
        const why = isFull
          ? "the disk is full. Free some space."
          : `${cause.message.trim()}. Set BESOM_HOME to a local folder that this user may write, or set REDIS_URL.`;
        throw new SetupError(`Redis cannot run in ${this.#folder}: ${why}`, { cause });
      })
      .finally(() => {
        this.#starting = undefined;
      });
    return this.#starting;
  }

  /** If this was the last user, it resolves once the server has stopped. */
  async leave(): Promise<void> {
    if (this.#usersDescriptor === undefined) return;
    closeSync(this.#usersDescriptor);
    this.#usersDescriptor = undefined;
    await this.#starting?.catch(() => {});
    const timeout = AbortSignal.timeout(STOP_LIMIT_MS);
    while (!timeout.aborted && !isHeld(this.#users) && this.#isRunning()) await sleep(5);
  }

  #isRunning(): boolean {
    return countClaims(this.#folder) > 0;
  }

  async #reach(): Promise<LocalAddress> {
    if (!this.#address) {
      mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
      chmodSync(this.#folder, 0o700);
      this.#usersDescriptor ??= holdPipe(this.#users);
    }
    let supervisor: ChildProcess | undefined;
    let timeout: AbortSignal | undefined;
    while (this.#usersDescriptor !== undefined) {
      if (supervisor && (supervisor.exitCode !== null || supervisor.signalCode)) throw this.#failure();
      if (!supervisor && !this.#isRunning()) supervisor = await this.#start();
      const address = addressOf(this.#folder);
      const state = address && (await ping(address));
      if (address && state === "ready") {
        this.#address = address;
        return address;
      }
      if (!timeout || state === "loading") timeout = AbortSignal.timeout(SILENCE_LIMIT_MS);
      if (timeout.aborted) {
        throw new SetupError(`The Redis that runs in ${this.#folder} does not answer. End its process, and try again.`);
      }
      // Random, so that two processes whose claims collided do not collide again.
      await sleep(supervisor ? 2 : 2 + Math.random() * 20);
    }
    throw new Error("besom is stopping");
  }

  /** Returns undefined if another process claimed the folder first. */
  async #start(): Promise<ChildProcess | undefined> {
    this.#program ??= await provideServerProgram();
    const claimed = claim(this.#folder);
    if (claimed === undefined) return undefined;
    const descriptors = [claimed];
    const lend = (path: string, flags: string) => descriptors[descriptors.push(openSync(path, flags, 0o600)) - 1];
    try {
      await trimDamagedTail(this.#folder);
      const listening = await listeningArguments(this.#folder, !this.#address);
      // Opening a pipe that nobody holds would block.
      if (this.#usersDescriptor === undefined) return undefined;
      const output = lend(this.#logFile, "w");
      const supervisor = spawn("/bin/sh", ["-c", SUPERVISOR, "besom-redis", this.#program, ...listening, ...SETTINGS], {
        cwd: this.#folder,
        env: systemEnv(),
        // Detached so that Ctrl-C does not stop it, since besom needs Redis during its own shutdown.
        detached: true,
        stdio: ["ignore", output, output, lend(this.#users, "r"), claimed],
      });
      supervisor.unref();
      await once(supervisor, "spawn");
      return supervisor;
    } finally {
      for (const descriptor of descriptors) closeSync(descriptor);
    }
  }

  #failure(): SetupError {
    const output = readFileSync(this.#logFile, "utf8").trim();
    if (/Bad file format|Unknown command/.test(output)) {
      const checker = basename(this.#program ?? "").replace("-server", "-check-aof");
      return new SetupError(
        `Redis's data in ${this.#folder} is damaged before its end. Restore a backup, or copy the folder and run this, ` +
          `which drops all that follows the damage:\n  ${checker} --fix ${manifestOf(this.#folder)}`,
      );
    }
    return new SetupError(`Redis did not start. Its log, ${this.#logFile}, ends: ${output.split("\n").at(-1)}`);
  }
}
