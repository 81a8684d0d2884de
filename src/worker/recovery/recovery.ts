// Redis can be lost, or go back in time, while the home does not. So no chat is used before the two have been compared.

import { setTimeout as sleep } from "node:timers/promises";
import { PendingWork, within } from "../../../common/wait.js";
import { ChatLease, FenceLostError } from "../../../queue/lease.js";
import { Interrupts } from "../../chat/interrupts.js";
import type { ChatSnapshot } from "../../chat/store/store.js";
import type { InboxItem } from "../../chat/upkeep-jobs.js";
import { type RecoveryServices, recoverChat } from "./adopt.js";
import { advanceCheckpoint, checkForLoss } from "./checkpoint.js";
import { allChatIds, compareChat, isBehind } from "./compare.js";
import { RecoveryStore } from "./store.js";

/** A drain that holds the chat recovers it by itself, unless its worker is dead. */
const DRAIN_PATIENCE_MS = 10_000;
const LOOK_EVERY_MS = 50;
const CHECKPOINT_AFTER_MS = 1000;
const STOP_LIMIT_MS = 1000;

export class Recovery {
  readonly #services: RecoveryServices;
  /** The chats that were compared. Redis's data can only be replaced between two connections, so this is kept for each. */
  readonly #compared = new WeakMap<object, Set<string>>();
  readonly #pending = new PendingWork();
  #timer: NodeJS.Timeout | undefined;
  #isWatching = false;
  #isStopped = false;

  constructor({ store, bus }: Pick<RecoveryServices, "store" | "bus">, timeZone: string) {
    const recoveryStore = new RecoveryStore(bus.redis);
    this.#services = { store, bus, recoveryStore, timeZone, interrupts: new Interrupts(bus.signals) };
  }

  /** Loads a chat for its writer. */
  loadHeld(lease: ChatLease<InboxItem>): Promise<ChatSnapshot> {
    return this.#load(lease.chatId, () => recoverChat(this.#services, lease));
  }

  /** Loads a chat for a reader. */
  load(chatId: string): Promise<ChatSnapshot> {
    return this.#load(chatId, () => this.#recoverUnheld(chatId));
  }

  /** A chat that fails is logged, and stops no other. */
  async recoverAll(): Promise<void> {
    const { store, bus } = this.#services;
    await checkForLoss(this.#services);
    for (const chatId of await allChatIds(store)) {
      if (this.#isStopped) return;
      const compared = this.#comparedNow();
      if (compared.has(chatId)) continue;
      try {
        await this.#recoverUnheld(chatId);
        compared.add(chatId);
      } catch (err) {
        if (!this.#isStopped) bus.log.error({ err, chat: chatId }, "a chat's files were not compared with Redis");
      }
    }
  }

  /** Goes through all chats in the background, now and after each reconnection. Returns what stops that. */
  watch(): () => Promise<void> {
    const { recoveryStore } = this.#services;
    const sweep = () => this.#inBackground(this.recoverAll());
    this.#isWatching = true;
    const stopListening = recoveryStore.onReconnect(sweep);
    void sweep();
    return async () => {
      this.#isStopped = true;
      stopListening();
      clearTimeout(this.#timer);
      if (!recoveryStore.isConnected) return;
      if (this.#timer) void this.#inBackground(this.#advance());
      await within(STOP_LIMIT_MS, this.#pending.ended());
    };
  }

  /** Call after a chat has been written to. */
  noteWork(): void {
    if (!this.#isWatching || this.#isStopped) return;
    this.#timer ??= setTimeout(async () => {
      this.#timer = undefined;
      await this.#inBackground(this.#advance());
    }, CHECKPOINT_AFTER_MS);
  }

  async #advance(): Promise<void> {
    const isLost = await checkForLoss(this.#services);
    await advanceCheckpoint(this.#services);
    if (!isLost) return;
    // FLUSHALL, or a failover behind a proxy, loses data without a reconnection.
    this.#comparedNow().clear();
    await this.recoverAll();
  }

  #inBackground(work: Promise<void>): Promise<void> {
    return this.#pending
      .add(work)
      .catch((err) => this.#services.bus.log.debug({ err }, "Redis was not compared with the home"));
  }

  #comparedNow(): Set<string> {
    const { connection } = this.#services.recoveryStore;
    const chatIds = this.#compared.get(connection) ?? new Set();
    this.#compared.set(connection, chatIds);
    return chatIds;
  }

  async #load(chatId: string, recover: () => Promise<boolean>): Promise<ChatSnapshot> {
    const { store } = this.#services;
    const snapshot = await store.load(chatId);
    const compared = this.#comparedNow();
    if (snapshot.state && compared.has(chatId)) return snapshot;
    const hasChanged = await recover();
    compared.add(chatId);
    return hasChanged ? store.load(chatId) : snapshot;
  }

  async #recoverUnheld(chatId: string): Promise<true> {
    const { store, bus, recoveryStore } = this.#services;
    const patience = AbortSignal.timeout(DRAIN_PATIENCE_MS);
    while (isBehind(await compareChat(store, chatId)) || (await recoveryStore.restoreTombstones(store.home, chatId))) {
      const inbox = bus.lane("inbox");
      if (!patience.aborted && (await inbox.isBeingDrained(chatId))) {
        await sleep(LOOK_EVERY_MS);
        continue;
      }
      const lease = new ChatLease(inbox, chatId, "recover", new AbortController().signal);
      await lease.take();
      try {
        await recoverChat(this.#services, lease);
        break;
      } catch (error) {
        if (!(error instanceof FenceLostError)) throw error;
      } finally {
        await lease.release(Date.now());
        inbox.wake(chatId);
      }
    }
    return true;
  }
}
