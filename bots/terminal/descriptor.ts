import type { PlatformDescriptor } from "../port/descriptor.js";
import type { Access, PlatformChat } from "../port/host.js";

export const terminal: PlatformDescriptor = { name: "Terminal", maxFileBytes: 50 * 2 ** 20, isLocal: true };

export const TERMINAL_USER = "local";
export const TERMINAL_CHAT: PlatformChat = {
  key: "local",
  kind: "private",
  title: "Terminal",
  groupIds: [],
  address: {},
};
/** Whoever sits at the terminal can already read besom's files, and so is an owner. */
export const TERMINAL_ACCESS: Access = { owners: [TERMINAL_USER], allowFrom: [], groups: [] };
