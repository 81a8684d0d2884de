// The table of lanes, and the bus that opens them.
import type { Redis } from "ioredis";
import type { Logger } from "pino";
import { Lane } from "./lane.js";
import type {
  DelegationItem,
  DueTask,
  Inbound,
  InboundCommand,
  JobEnded,
  Live,
  NoticeForModel,
  Outbound,
  Platform,
} from "./messages.js";
import { arrivalChannel, type Channel, Signals } from "./signals.js";

/** What each lane holds. The upkeep jobs and their reports are the worker's own types, which the bots never see. */
export type LaneItems<Job = never, Report = never> = {
  /** Messages, button presses, due tasks, ended jobs, and the commands that wait their turn. */
  inbox: Inbound | DueTask | JobEnded | NoticeForModel | Report;
  /** Commands that are answered while a turn runs. */
  control: InboundCommand;
  /** Control commands that can take seconds, and so must not hold up a `/stop`. */
  lookup: InboundCommand;
  /** Flushes, summaries and cache renewals. */
  upkeep: Job;
  /** Consolidations of the notes, which take long, and so must not hold up a summary. */
  consolidate: Job;
  heartbeat: never;
  /** Each delegated task is drained by itself, under `delegationId` in place of a chat's id. */
  delegate: DelegationItem;
  /** An item only wakes the drain, which reads the chat's tasks anew. */
  schedule: "changed";
};

export type LaneName = keyof LaneItems;

/** A lane that holds no work only serves as each chat's timer. */
const HOLDS_WORK: Record<LaneName, boolean> = {
  inbox: true,
  control: true,
  lookup: true,
  upkeep: true,
  consolidate: true,
  delegate: true,
  heartbeat: false,
  schedule: false,
};

export const outboxName = (platform: Platform): string => `outbox-${platform}`;

export const liveName = (platform: Platform): string => `live-${platform}`;

/** Every lane's name, each platform's outbox included, and whether it holds work. */
export const laneTable = (platforms: readonly Platform[]): Record<string, boolean> => ({
  ...HOLDS_WORK,
  ...Object.fromEntries(platforms.map((platform) => [outboxName(platform), true])),
});

/** The lanes and channels that join bots and workers. Each is opened when first used. */
export class Bus<Job = never, Report = never> {
  readonly signals: Signals;
  readonly #lanes: { [Name in LaneName]?: Lane<LaneItems<Job, Report>[Name]> } = {};
  readonly #outboxes = new Map<Platform, Lane<Outbound>>();

  constructor(
    readonly redis: Redis,
    readonly log: Logger,
  ) {
    this.signals = new Signals(redis, log);
  }

  lane<Name extends LaneName>(name: Name): Lane<LaneItems<Job, Report>[Name]> {
    const lanes: { [Each in Name]?: Lane<LaneItems<Job, Report>[Each]> } = this.#lanes;
    const lane =
      lanes[name] ??
      new Lane(this.redis, name, this.log, name === "inbox" ? arrivalChannel(this.signals).send : undefined);
    lanes[name] = lane;
    return lane;
  }

  outbox(platform: Platform): Lane<Outbound> {
    const lane = this.#outboxes.get(platform) ?? new Lane(this.redis, outboxName(platform), this.log);
    this.#outboxes.set(platform, lane);
    return lane;
  }

  live(platform: Platform): Channel<Live> {
    return this.signals.channel(liveName(platform));
  }

  async close(): Promise<void> {
    this.signals.close();
    await Promise.all([...Object.values(this.#lanes), ...this.#outboxes.values()].map((lane) => lane.close()));
  }
}
