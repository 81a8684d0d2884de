import type { Chat } from "../../../queue/messages.js";
import type { Author, PlatformChat } from "../../port/host.js";
import type { InboundStore, Moves } from "../../store/inbound.js";
import { digest, type PlatformDeps } from "../deps.js";

type ChatsDeps = Pick<PlatformDeps, "descriptor" | "access">;

/** Turns one platform's chats into besom's. */
export class Chats {
  private constructor(
    private readonly store: InboundStore,
    private readonly deps: ChatsDeps,
    private readonly moves: Moves,
  ) {}

  /** Only the leader records moves, so it is enough to read them once in a term. */
  static async open(store: InboundStore, deps: ChatsDeps): Promise<Chats> {
    return new Chats(store, deps, await store.moves());
  }

  /** The id is derived from the platform's key, so that a chat finds its folder and archive again if Redis is wiped. */
  of({ key, kind, title, address, groupIds }: PlatformChat, author?: Author): Chat {
    const { platform } = this.store;
    const id = `${platform}-${digest(platform, this.#original("key", key))}`;
    if (kind === "private") {
      const isFirstOwner = author?.id !== undefined && author.id === this.deps.access.owners[0];
      return { id, platform, kind, title, home: this.deps.descriptor.isLocal || isFirstOwner, address };
    }
    const allIds = new Set([...groupIds, ...groupIds.map((each) => this.#original("id", each))]);
    return { id, platform, kind, title, home: false, address, groupIds: [...allIds] };
  }

  async move(from: PlatformChat, to: PlatformChat): Promise<void> {
    const moves: Moves = new Map([[`key:${to.key}`, this.#original("key", from.key)]]);
    const [[oldId], [newId]] = [from.groupIds, to.groupIds];
    if (oldId && newId) moves.set(`id:${newId}`, this.#original("id", oldId));
    await this.store.addMoves(moves);
    for (const [name, original] of moves) this.moves.set(name, original);
  }

  #original(kind: "key" | "id", name: string): string {
    return this.moves.get(`${kind}:${name}`) ?? name;
  }
}
