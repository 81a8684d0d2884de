import type { Protocol, Vendor } from "./route.js";

/** All that besom knows of a provider before it reads the settings. It must import no SDK, as every start loads it. */
export type ProviderDescriptor = {
  /** The part of a model's name before the slash, in lower case. */
  name: string;
  /** What error messages call it. */
  label: string;
  protocol: Protocol;
  vendor?: Vendor;
  /** "cloud": never probed for a local server, whatever its address. "local": runs on the owner's machine. */
  location?: "cloud" | "local";
  baseUrl?: string;
  /** The environment variable that replaces `baseUrl`. */
  urlVariable?: string;
  /** The first of these that is set holds the API key. */
  keyVariables?: string[];
  tokenVariable?: string;
  /** Every variable that it reads, with its description for docs/settings.md. */
  variables?: Record<string, string>;
  /** Set if its SDK finds credentials without a key. Error messages name them in these words. */
  credentialChain?: string;
  keyless?: boolean;
  /** The settings may name any `api` for it without also giving a `baseUrl`. */
  speaksEveryApi?: boolean;
  /** Its id in the price catalogue, if that is not `name`. */
  catalogueId?: string;
  /** Set if it sells Claude: how its ids start, and the variables that show that the owner has set it up. */
  claude?: { idPrefix: string; usesDots?: boolean; variables: string[] };
};
