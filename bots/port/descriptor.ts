// What the rest of besom knows about a platform without loading its library.
import type { Logger } from "pino";
import type { Adapter } from "./adapter.js";

export type PlatformDescriptor = {
  /** As shown to people. */
  name: string;
  /** The largest file that can be sent to a chat. */
  maxFileBytes: number;
  /**
   * The user sits at this machine, and so is an owner and shares the main workspace. The chat exists only while its
   * process runs, so it gets no heartbeats, and no second process stands by for it.
   */
  isLocal?: boolean;
};

export type BotOptions = { token: string; apiRoot: string; log: Logger };

/** A platform that is reached with a bot token, and has settings under `channels`. */
export type BotDescriptor = PlatformDescriptor & {
  tokenVariable: string;
  /** How to get a token, for `besom init`. */
  tokenSource: string;
  /** The default for the setting `apiRoot`. */
  apiRoot: string;
  ids: IdFormat;
  /** The platform delivers each message only once, so `besom init` would lose other users' messages by listening. */
  listeningConsumes?: boolean;
  /** Use `import()` here, so that the platform's library is loaded only when it has a token. */
  open(options: BotOptions): Promise<Adapter>;
};

/** What the ids of a platform's users and groups look like. */
export type IdFormat = {
  /** Completes "Type your …". */
  name: string;
  /** Completes "An id is …". */
  shape: string;
  example: string;
  /** The id as the adapter spells it, or undefined if the text is not an id. */
  parse(text: string): string | undefined;
  /** Matches only users' ids. */
  user: RegExp;
};

export const NUMERIC_IDS: IdFormat = {
  name: "numeric id",
  shape: "a number",
  example: "123456789",
  parse: (text) => (/^-?\d+$/.test(text) ? BigInt(text).toString() : undefined),
  user: /^[1-9]\d{0,19}$/,
};
