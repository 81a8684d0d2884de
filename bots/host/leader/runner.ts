// Runs one platform in this process: signs in, waits to become its leader, and serves it for as long as it leads.
import { setMaxListeners } from "node:events";
import { SetupError } from "../../../common/errors.js";
import { aborted, backOffMs, pause, within } from "../../../common/wait.js";
import type { PlatformDescriptor } from "../../port/descriptor.js";
import { createAlerts } from "../../store/alerts.js";
import { DeliveryStore } from "../../store/delivery.js";
import { acquireTerm, LEADER_SILENCE_MS, type LeaderTerm, leaderChannel } from "../../store/leader.js";
import type { BotChannel, HostDeps, PlatformDeps } from "../deps.js";
import { Receiver } from "../inbound/receiver.js";
import { InboundStore } from "../inbound/store.js";
import { Outage } from "../outage.js";
import { AlertSender } from "../outbound/alert-sender.js";
import { serveOutbox } from "../outbound/outbox.js";
import { PreviewCleanup, Previews } from "../outbound/previews.js";
import { RateLimiter } from "../rate-limiter.js";

/** The time limit for each last step of a stop, which would hang if Redis or the platform is down. */
const CLEANUP_MS = 1000;
const CAMPAIGN_EVERY_MS = 200;
const REDIS_AWAY_MS = 60_000;
const REDIS_AWAY_ALERT =
  "besom has been unable to use Redis for a minute, and answers nobody until it is back. Check that it runs, and that its disk has room.";

export class PlatformRunner {
  /** Resolves when the runner has stopped: to the failure, or to undefined after `close`. */
  readonly ended: Promise<SetupError | undefined>;
  readonly #deps: PlatformDeps;
  readonly #listenOutage: Outage;
  readonly #alertSender: AlertSender;
  readonly #closing = new AbortController();
  #graceMs = 0;
  #signedIn = false;
  #hasLed = false;
  #refusal: string | undefined;

  constructor(channel: BotChannel, descriptor: PlatformDescriptor, host: HostDeps) {
    const { platform } = channel.adapter;
    const log = host.log.child({ platform });
    const alerts = createAlerts(host.bus, host.log);
    this.#deps = {
      ...{ ...host, ...channel, descriptor, alerts, log },
      deliveries: new DeliveryStore(host.bus.redis),
      rateLimiter: new RateLimiter(channel.adapter, channel.sendsPerSecond),
      sendOutage: new Outage(`${platform}-sending`, `${descriptor.name} does not take messages`, alerts, log),
    };
    this.#listenOutage = new Outage(`${platform}-down`, `${descriptor.name} cannot be reached`, alerts, log);
    this.#alertSender = new AlertSender(this.#deps);
    this.ended = this.#run();
  }

  get healthy(): boolean {
    return this.#signedIn && !this.#listenOutage.lasting;
  }

  get problems(): string[] {
    const { descriptor, sendOutage, access } = this.#deps;
    const signingIn = this.#signedIn ? undefined : `${descriptor.name} has not let besom in yet.`;
    const unowned =
      access.owners.length > 0 ? undefined : `${descriptor.name} has no owner, so nobody there gets alerts.`;
    return [this.#refusal ?? this.#listenOutage.problem ?? signingIn, sendOutage.problem, unowned].flatMap(
      (each) => each ?? [],
    );
  }

  async close(graceMs: number): Promise<void> {
    this.#graceMs = graceMs;
    this.#closing.abort();
    await within(graceMs + 2 * CLEANUP_MS, this.ended);
  }

  /** Logs a failure and alerts the owners, who can still be reached on another platform. */
  report(failure: SetupError): void {
    const { adapter, descriptor, alerts, log } = this.#deps;
    log.error(failure.message);
    this.#refusal = failure.message;
    const text = `besom has stopped serving ${descriptor.name}, which does not let it in. The log says why and how to mend it.`;
    void alerts.raise(`${adapter.platform}-refused`, text);
  }

  async #run(): Promise<SetupError | undefined> {
    const { adapter, alerts, log } = this.#deps;
    const { signal } = this.#closing;
    let botName: string | undefined;
    let failures = 0;
    while (!signal.aborted) {
      const began = performance.now();
      try {
        botName ??= await adapter.identify(signal);
        if (!this.#signedIn) {
          this.#listenOutage.worked();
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
        if (botName === undefined) this.#listenOutage.failed(err instanceof Error ? err.message : String(err));
        else log.warn({ err }, "serving broke off, and starts again");
        failures = performance.now() - began > REDIS_AWAY_MS ? 1 : failures + 1;
        await pause(backOffMs(failures), signal);
      }
    }
    return undefined;
  }

  async #lead(): Promise<LeaderTerm | undefined> {
    const { adapter, descriptor, bus, log } = this.#deps;
    const { signal } = this.#closing;
    const givenUp = new AbortController();
    const waiting = AbortSignal.any([signal, givenUp.signal]);
    const onRival = () =>
      descriptor.isLocal ? givenUp.abort() : log.info("another process serves this platform; standing by");
    const away = setTimeout(() => {
      if (!this.#hasLed || bus.redis.status === "ready") return;
      void this.#alertSender.sendUnstored({ id: "redis-away", topic: "redis-away", text: REDIS_AWAY_ALERT }, signal);
    }, REDIS_AWAY_MS);
    try {
      const asked = campaign(this.#deps, waiting, onRival);
      const term = await Promise.race([asked, aborted(waiting)]);
      if (term) return term;
      asked.then((late) => late?.release()).catch(() => undefined);
      if (signal.aborted) return undefined;
      throw new SetupError(
        `A ${adapter.platform} chat is already open on this besom. Use that one, or close it first.`,
      );
    } finally {
      clearTimeout(away);
    }
  }

  async #serve(term: LeaderTerm, botName: string): Promise<void> {
    const deps = this.#deps;
    const listening = new AbortController();
    const signal = AbortSignal.any([listening.signal, term.signal, this.#closing.signal]);
    setMaxListeners(0, signal, term.signal);
    this.#hasLed = true;

    const connection = (problem?: string) =>
      problem ? this.#listenOutage.failed(problem) : this.#listenOutage.worked();
    const { platform } = deps.adapter;
    const listened = InboundStore.open(deps.bus.redis, { ...deps, platform }).then(async (store) => {
      if (signal.aborted) return;
      deps.log.info({ bot: botName }, "listening");
      await deps.adapter.listen(new Receiver(deps, store, botName, connection, term.guard, signal), signal);
    });
    const sending = this.#send(term);
    try {
      await Promise.race([aborted(signal), Promise.all([listened, sending, aborted(signal)])]);
    } finally {
      listening.abort();
      if (!term.isHeld()) deps.log.warn("the lease on this platform ran out");
      const stopped = Promise.allSettled([listened, sending.then((close) => close(this.#graceMs))]);
      await within(this.#graceMs + CLEANUP_MS, stopped);
      await within(CLEANUP_MS, term.release());
    }
  }

  /** Starts the outbox, previews and alerts. Resolves to a function that stops them. */
  async #send(term: LeaderTerm): Promise<(graceMs: number) => Promise<void>> {
    const deps = this.#deps;
    const cleanup = new PreviewCleanup(deps, term);
    const previews = new Previews(deps, term, cleanup);
    await cleanup.sweep();
    const stopPreviews = await deps.bus.live(deps.adapter.platform).listen((signal) => previews.handle(signal));
    void aborted(term.signal).then(stopPreviews);
    const drainer = serveOutbox(deps, term, previews, cleanup);
    this.#alertSender.serve(term).catch((err) => deps.log.warn({ err }, "alerts cannot be delivered"));
    return async (graceMs) => {
      stopPreviews();
      await drainer.close(term.isHeld() ? graceMs : 0);
      await previews.close();
    };
  }
}

/** Tries to become the leader until aborted. `onRival` is called once, when another is seen to renew its lease. */
async function campaign({ bus, adapter, descriptor }: PlatformDeps, signal: AbortSignal, onRival: () => void) {
  // No process stands by for a local chat, so it can safely stay open while Redis is away.
  const outlastsLease = descriptor.isLocal === true;
  let heardAt: number | undefined;
  let stopListening: (() => void) | undefined;
  function hearLeader(): void {
    if (heardAt === undefined) onRival();
    heardAt = performance.now();
  }
  try {
    while (!signal.aborted) {
      const challenges = heardAt === undefined || performance.now() - heardAt > LEADER_SILENCE_MS;
      const term = await acquireTerm(bus, adapter.platform, { challenges, outlastsLease });
      if (term || signal.aborted) return term;
      stopListening ??= await leaderChannel(bus, adapter.platform).listen(hearLeader);
      await pause(CAMPAIGN_EVERY_MS, signal);
    }
    return undefined;
  } finally {
    stopListening?.();
  }
}
