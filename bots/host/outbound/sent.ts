import type { MessageRef } from "../../port/adapter.js";
import { ExcerptStore, excerptOf } from "../../store/excerpts.js";
import type { PlatformDeps } from "../deps.js";

/** Notes what a message or a preview says, for reactions to it. Delivery neither waits for that nor depends on it. */
export function rememberSent({ adapter, bus, log }: PlatformDeps, chatId: string, ref: MessageRef, text: string): void {
  const id = adapter.messageIdOf?.(ref);
  if (!id) return;
  new ExcerptStore(bus.redis)
    .add(chatId, [excerptOf(id, text)])
    .catch((err) => log.debug({ err }, "excerpt not stored"));
}
