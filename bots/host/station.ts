// One platform's life in this process: it signs in, waits for the lease, and serves for as long as it leads.

import { setMaxListeners } from "node:events";
import { SetupError } from "../../common/errors.js";
import { aborted, backOffMs, pause, within } from "../../common/wait.js";
import { PLATFORM_NAMES } from "../../queue/messages.js";
import { Courier } from "./courier.js";
import { Intake } from "./intake.js";
import { lead, type Term } from "./lease.js";
import { Litter } from "./litter.js";
import { Outage } from "./outage.js";
import { Outbox } from "./outbox.js";
import { Pace } from "./pace.js";
import { Previews } from "./previews.js";
import type { BotChannel, Services, Site } from "./site.js";

/** For the last steps of a stop, which hang if Redis or the platform is away. */
const TIDY_MS = 1000;
const REDIS_AWAY_MS = 60_000;
const REDIS_AWAY_ALERT =
  "besom has been unable to use Redis for a minute, and answers nobody until it is back. Check that it runs, and that its disk has room.";

export class Station {
  /** Resolves when it has stopped, to the reason if that was not `close`. */
  readonly ended: Promise<SetupError | undefined>;
  readonly #site: Site;
  readonly #hearing: Outage;
  readonly #courier: Courier;
  readonly #closing = new AbortController();
  #graceMs = 0;
  #signedIn = false;
  #hasLed = false;

  constructor(channel: BotChannel, services: Services) {
    const { platform } = channel.adapter;
    const title = PLATFORM_NAMES[platform];
    const log = services.log.child({ platform });
    const sending = new Outage(`${platform}-sending`, `${title} does not take messages`, services.alerts, log);
    this.#hearing = new Outage(`${platform}-down`, `${title} cannot be reached`, services.alerts, log);
    this.#site = { ...services, ...channel, log, sending, pace: new Pace(channel.adapter, channel.sendsPerSecond) };
    this.#courier = new Courier(this.#site);
    this.ended = this.#run();
  }

  get healthy(): boolean {
    return this.#signedIn && !this.#hearing.lasting;
  }

  async close(graceMs: number): Promise<void> {
    this.#graceMs = graceMs;
    this.#closing.abort();
    await within(graceMs + 2 * TIDY_MS, this.ended);
  }

  /** Makes a failure known while other platforms go on. */
  report(failure: SetupError): void {
    const { adapter, alerts, log } = this.#site;
    log.error(failure.message);
    const text = `besom has stopped serving ${PLATFORM_NAMES[adapter.platform]}, which does not let it in. The log says why and how to mend it.`;
    void alerts.raise(`${adapter.platform}-refused`, text);
  }

  async #run(): Promise<SetupError | undefined> {
    const { adapter, alerts, log } = this.#site;
    const { signal } = this.#closing;
    let botName: string | undefined;
    let failures = 0;
    while (!signal.aborted) {
      const began = performance.now();
      try {
        botName ??= await adapter.identify(signal);
        if (!this.#signedIn) {
          this.#hearing.worked();
          void alerts.clear(`${adapter.platform}-refused`);
        }
        this.#signedIn = true;
        const term = await this.#lead();
        if (term) await this.#serve(term, botName);
      } catch (err) {
        if (signal.aborted) break;
        if (err instanceof SetupError) {
          this.#signedIn = false;
          return err;
        }
        if (botName === undefined) this.#hearing.failed(err instanceof Error ? err.message : String(err));
        else log.warn({ err }, "serving broke off, and starts again");
        failures = performance.now() - began > REDIS_AWAY_MS ? 1 : failures + 1;
        await pause(backOffMs(failures), signal);
      }
    }
    return undefined;
  }

  async #lead(): Promise<Term | undefined> {
    const { adapter, bus, log } = this.#site;
    const { signal } = this.#closing;
    const waiting = new AbortController();
    const giveUp = () => waiting.abort();
    signal.addEventListener("abort", giveUp);
    if (signal.aborted) giveUp();
    const onRival = () =>
      adapter.platform === "terminal" ? giveUp() : log.info("another process serves this platform; standing by");
    const away = setTimeout(() => {
      if (!this.#hasLed || bus.redis.status === "ready") return;
      void this.#courier.tellUnstored({ id: "redis-away", topic: "redis-away", text: REDIS_AWAY_ALERT }, signal);
    }, REDIS_AWAY_MS);
    try {
      const asked = lead(bus.redis, adapter.platform, waiting.signal, onRival);
      const term = await Promise.race([asked, aborted(waiting.signal)]);
      if (term) return term;
      asked.then((late) => late?.release()).catch(() => undefined);
      if (signal.aborted) return undefined;
      throw new SetupError("A terminal chat is already open on this besom. Use that one, or close it first.");
    } finally {
      clearTimeout(away);
      signal.removeEventListener("abort", giveUp);
    }
  }

  async #serve(term: Term, botName: string): Promise<void> {
    const site = this.#site;
    const listening = new AbortController();
    const stop = () => listening.abort();
    const { signal } = listening;
    setMaxListeners(0, signal, term.signal);
    term.signal.addEventListener("abort", stop);
    this.#closing.signal.addEventListener("abort", stop);
    if (this.#closing.signal.aborted) stop();
    this.#hasLed = true;

    const connection = (problem?: string) => (problem ? this.#hearing.failed(problem) : this.#hearing.worked());
    const listened = Intake.open(site, botName, connection, term.guard, signal).then(async (intake) => {
      if (signal.aborted) return;
      site.log.info({ bot: botName }, "listening");
      await site.adapter.listen(intake, signal);
    });
    const sending = this.#send(term);
    try {
      await Promise.race([aborted(signal), Promise.all([listened, sending, aborted(signal)])]);
    } finally {
      stop();
      this.#closing.signal.removeEventListener("abort", stop);
      if (!term.isHeld()) site.log.warn("the lease on this platform ran out");
      const stopped = Promise.allSettled([listened, sending.then((close) => close(this.#graceMs))]);
      await within(this.#graceMs + TIDY_MS, stopped);
      await within(TIDY_MS, term.release());
    }
  }

  /** Starts all that goes out, and resolves to what stops it. */
  async #send(term: Term): Promise<(graceMs: number) => Promise<void>> {
    const site = this.#site;
    const litter = new Litter(site, term);
    const previews = new Previews(site, term, litter);
    await litter.sweep();
    const stopPreviews = await site.bus.live(site.adapter.platform).listen((signal) => previews.hear(signal));
    void aborted(term.signal).then(stopPreviews);
    const drainer = new Outbox(site, term, previews, litter).serve();
    this.#courier.serve(term).catch((err) => site.log.warn({ err }, "alerts cannot be delivered"));
    return async (graceMs) => {
      stopPreviews();
      await drainer.close(term.isHeld() ? graceMs : 0);
      await previews.close();
    };
  }
}
