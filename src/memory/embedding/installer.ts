// Fetches the embedding model in the background when a search first needs it, and knows why it is not there.
import type { Logger } from "pino";
import { HOUR_MS } from "../../../common/dates.js";
import { isInstalled, type ModelSource, modelFolder } from "./model.js";

export class ModelInstaller {
  readonly folder: string;
  #attempt: { kind: "running" } | { kind: "failed"; reason: string; at: number } | undefined;
  #downloaded: Promise<void> | undefined;
  readonly #closing = new AbortController();

  constructor(
    private readonly source: ModelSource,
    private readonly log: Logger,
  ) {
    this.folder = modelFolder(source.models);
  }

  /** Unset once the model is there. */
  get whyMissing(): string | undefined {
    if (isInstalled(this.folder)) return undefined;
    if (this.#attempt?.kind === "running") return "The embedding model is being downloaded.";
    if (this.#attempt) return `The embedding model could not be downloaded. ${this.#attempt.reason}`;
    if (this.source.isOffline)
      return "The embedding model is not installed. Offline mode or HF_HUB_OFFLINE keeps it from being downloaded.";
    return "The embedding model is downloaded when it is first needed, or by `besom pull`.";
  }

  /** Returns at once. After a failure, it tries again in an hour at the earliest. */
  ensure(): void {
    const attempt = this.#attempt;
    const isDue = !attempt || (attempt.kind === "failed" && Date.now() - attempt.at > HOUR_MS);
    const mayDownload = !this.source.isOffline && !this.#closing.signal.aborted;
    if (isDue && mayDownload && !isInstalled(this.folder)) this.#downloaded = this.#download();
  }

  /** Resolves once a download that is under way has stopped, and left nothing behind. */
  async close(): Promise<void> {
    this.#closing.abort();
    await this.#downloaded;
  }

  async #download(): Promise<void> {
    const { signal } = this.#closing;
    this.#attempt = { kind: "running" };
    this.log.info({ folder: this.folder }, "downloading the embedding model");
    try {
      await (await import("./pull.js")).pullModel({ ...this.source, signal });
      this.#attempt = undefined;
      this.log.info("the embedding model is installed");
    } catch (err) {
      if (signal.aborted) return;
      this.#attempt = { kind: "failed", reason: (err as Error).message, at: Date.now() };
      this.log.warn({ err }, "the embedding model could not be downloaded, so search goes by words");
    }
  }
}
