import type { Logger } from "pino";
import type { Alerts } from "../port/host.js";

const LASTING_MS = 5 * 60_000;

/** Tracks one kind of trouble with a platform. It logs the start and the end, and raises an alert if it lasts. */
export class Outage {
  #since: number | undefined;
  lasting = false;
  /** A sentence about the trouble, while there is any. */
  problem: string | undefined;
  /** True at first, since an earlier process may have raised the alert. */
  #maybeRaised = true;

  constructor(
    private readonly topic: string,
    /** Such as "Telegram cannot be reached". */
    private readonly trouble: string,
    private readonly alerts: Alerts,
    private readonly log: Logger,
  ) {}

  failed(problem: string): void {
    if (this.#since === undefined) this.log.warn({ problem }, `${this.trouble}; trying again`);
    this.#since ??= Date.now();
    this.problem = `${this.trouble} (${problem}).`;
    if (this.lasting || Date.now() - this.#since < LASTING_MS) return;
    this.lasting = this.#maybeRaised = true;
    const text = `${this.trouble}, and that has lasted ${LASTING_MS / 60_000} minutes (${problem}). besom keeps trying.`;
    this.log.error(text);
    void this.alerts.raise(this.topic, text);
  }

  worked(): void {
    if (this.#since !== undefined) this.log.info({ topic: this.topic }, "the outage is over");
    if (this.#maybeRaised) void this.alerts.clear(this.topic);
    this.#since = this.problem = undefined;
    this.lasting = this.#maybeRaised = false;
  }
}
