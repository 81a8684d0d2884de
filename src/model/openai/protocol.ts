// What OpenAI's two APIs each give to the route that they share.

import type { ModelRequest, ModelTraits } from "../../context/request.js";
import type { CallOptions, ModelReply } from "../port.js";
import type { ReasoningFilter } from "../reasoning-tags.js";
import type { Target } from "../route.js";
import type { Dialect } from "./dialect.js";
import type { EffortLevel } from "./effort.js";
import type { ServerEvent } from "./events.js";

/** One attempt at a request. */
export type Exchange = {
  request: ModelRequest;
  target: Target;
  traits: ModelTraits;
  dialect: Dialect;
  maxTokens: number;
  effort: EffortLevel | undefined;
};

export type Prepared = { path: string; body: Record<string, unknown>; files: string[] };

/** All text goes through `text`, which passes the answer on to the caller. */
export type Listeners = { text: ReasoningFilter; onUsage: NonNullable<CallOptions["onUsage"]> };

export type Protocol = {
  prepare(exchange: Exchange): Promise<Prepared>;
  readReply(events: AsyncIterable<ServerEvent>, exchange: Exchange, listeners: Listeners): Promise<ModelReply>;
};
