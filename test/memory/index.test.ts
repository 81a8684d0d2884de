import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { existsSync, readdirSync, readFileSync, rmSync, statfsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Forgotten } from "../../src/memory/forget/forgotten.js";
import { EngineProcess } from "../../src/memory/search/engine-process.js";
import { ALL_IDS, IndexFile } from "../../src/memory/search/index-file.js";
import { Indexer } from "../../src/memory/search/indexer.js";
import { chatIndexPath, erasureMarks, indexFolder } from "../../src/memory/search/location.js";
import { OpenIndexes } from "../../src/memory/search/open-indexes.js";
import { Recall } from "../../src/memory/search/recall.js";
import { NearestSigns } from "../../src/memory/search/vectors.js";
import { tempFolder } from "../support/folder.js";
import { silentLog } from "../support/log.js";
import { gate } from "../support/script.js";
import { START } from "./archive.js";
import { fill, newChat } from "./setup.js";
import { installTinyModel } from "./tiny-model.js";

vi.mock("node:fs", async (original) => {
  const fs = await original();
  return { ...fs, statfsSync: vi.fn(fs.statfsSync) };
});

const DAY = 86_400_000;
const embedding = installTinyModel();
const nothing = new Forgotten([]);
const depsOf = (chat) => ({
  transcripts: chat.archive,
  engine: chat.engine,
  timeZone: "UTC",
  log: silentLog,
  forgotten: async () => nothing,
});
const bytesOnDisk = ({ workspace }): string =>
  readdirSync(indexFolder(workspace))
    .map((name) => readFileSync(join(indexFolder(workspace), name), "latin1"))
    .join("");

function newEngine() {
  const engine = new EngineProcess(undefined);
  onTestFinished(() => engine.close());
  return engine;
}

function inspect(chat, look) {
  const index = new IndexFile(chatIndexPath(chat.workspace, chat.chatId, chat.archive.stamp));
  try {
    return look(index);
  } finally {
    index.close();
  }
}

describe("keeping up", () => {
  test("another process reads only what is new", async () => {
    const chat = newChat();
    fill(chat, 5);
    await chat.search("plum");
    chat.user("plum", "Ana", START + DAY);
    const read = vi.spyOn(chat.archive, "read");
    await new Indexer({ ...depsOf(chat), engine: newEngine() }).chat(chat.scope);
    expect(await chat.search("plum")).toContain("Ana: plum");
    expect(read.mock.calls).toEqual([[chat.chatId, 1, 11, 11]]);
  });

  test("three processes that build one index at once store each message once", async () => {
    const chat = newChat();
    fill(chat, 1000);
    const indexers = [1, 2, 3].map(() => new Indexer({ ...depsOf(chat), engine: newEngine() }));
    await Promise.all(indexers.map((indexer) => indexer.chat(chat.scope)));
    const seqs = inspect(chat, (index) =>
      index.passages(index.unembedded(9999).map(([id]) => id)).map(({ seq }) => seq),
    );
    expect(seqs).toEqual(Array.from({ length: 2000 }, (_, at) => at + 1));
  });

  test("once an index was made over a network, no machine gives it a write-ahead log", () => {
    const [EXT4, NFS] = [0xef53, 0x6969];
    const hasLog = (path) => (type) => {
      vi.mocked(statfsSync).mockReturnValueOnce({ type });
      const index = new IndexFile(path);
      index.transaction(() => index.setState("type", type));
      const found = existsSync(`${path}-wal`);
      index.close();
      return found;
    };
    expect([EXT4, EXT4].map(hasLog(join(tempFolder(), "local")))).toEqual([true, true]);
    expect([NFS, EXT4].map(hasLog(join(tempFolder(), "shared")))).toEqual([false, false]);
  });

  test("a failed read is made good by the next search", async () => {
    const chat = newChat();
    chat.user("plum");
    vi.spyOn(chat.archive, "read").mockRejectedValueOnce(new Error("gone"));
    await expect(chat.search("plum")).rejects.toThrow("gone");
    expect(await chat.search("plum")).toBe("2026-03-02\n#1.1 Ana: plum");
  });

  test("an index that was deleted or damaged is built again", async () => {
    const chat = newChat();
    chat.user("plum");
    await chat.search("plum");
    rmSync(indexFolder(chat.workspace), { recursive: true });
    expect(await chat.search("plum")).toContain("Ana: plum");
    chat.archive.stamp = "2";
    writeFileSync(chatIndexPath(chat.workspace, chat.chatId, "2"), "no database ".repeat(999));
    expect(await chat.search("plum")).toContain("Ana: plum");
  });

  test("a search that cannot wait for the index answers from what is there, and says so", async () => {
    const chat = newChat();
    chat.user("plum one");
    await chat.search("plum");
    chat.user("plum two");
    const [held, read] = [gate(), chat.archive.read.bind(chat.archive)];
    vi.spyOn(chat.archive, "read").mockImplementation((...range) => held.opened.then(() => read(...range)));
    const search = (patienceMs?) =>
      new Recall(depsOf(chat)).search({ ...chat.scope, query: "plum", maxChars: 500 }, nothing, patienceMs);
    expect(await search(1)).toMatch(/plum one\n\(The index is still being built/);
    held.open();
    expect(await search()).toMatch(/plum two$/);
  });

  test("it follows notes that are added, changed and removed", async () => {
    const chat = newChat();
    const found = async () => (await chat.search("walrus")).match(/walrus \w+/g)?.sort() ?? [];
    chat.write("memory/2026-01-01.md", "- walrus one");
    expect(await found()).toEqual(["walrus one"]);
    chat.write("memory/2026-01-01.md", "- walrus one\n- walrus two\n");
    chat.write("memory/2026-01-02.md", "- walrus three");
    expect(await Promise.all([found(), found()])).toEqual(Array(2).fill(["walrus one", "walrus three", "walrus two"]));
    chat.write("memory/2026-01-02.md", "- walrus threefold");
    expect(await found()).toEqual(["walrus one", "walrus threefold", "walrus two"]);
    rmSync(join(chat.workspace, "memory/2026-01-01.md"));
    expect(await found()).toEqual(["walrus threefold"]);
  });
});

test("a search process that hangs is not waited for, and then replaced", async () => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  const started = [];
  const onStart = ({ process }) => started.push(process);
  subscribe("child_process", onStart);
  onTestFinished(() => {
    vi.useRealTimers();
    unsubscribe("child_process", onStart);
  });
  const engine = newEngine();
  await engine.call("ping");
  vi.advanceTimersByTime(DAY);
  expect(engine.isStalled).toBe(false);

  started[0].kill("SIGSTOP");
  const unanswered = engine.call("hasModel");
  vi.advanceTimersByTime(10_000);
  expect(engine.isStalled).toBe(true);
  vi.advanceTimersByTime(300_000);
  await expect(unanswered).rejects.toThrow("stopped answering");
  expect([engine.isStalled, await engine.call("hasModel")]).toEqual([false, false]);
});

describe("what must not stay", () => {
  test("a forgetting leaves no text, term or vector in any index of the workspace, and a restore brings them back", async () => {
    const chat = newChat({ embedding });
    const other = { chatId: "terminal", workspace: chat.workspace };
    chat.user("The zeppelin is parked by my Kia", "Ana", START - DAY);
    fill(chat, 300);
    chat.archive.log(other.chatId).user("Mind the zeppelin");
    await chat.note("Ana has a zeppelin");
    await Promise.all([chat.scope, other].map((scope) => chat.memory.warm(scope)));
    const [{ vector }] = inspect(chat, (index) => index.passages([2 ** 32]));
    const traces = () =>
      ["zeppelin", "parked", Buffer.from(vector).toString("latin1")].map((each) => bytesOnDisk(chat).includes(each));
    expect(traces()).toEqual([true, true, true]);

    const { id } = await chat.forget("zeppelin");
    await vi.waitFor(() => expect(traces()).toEqual([false, false, false]), 20_000);
    expect(inspect(chat, (index) => index.totals())).toMatchObject({ passages: 600, vectors: 600 });
    expect(await chat.search("car")).toContain("Nothing found");
    await chat.memory.forgetting.restore(chat.workspace, id);
    expect(await chat.search("car")).toContain("parked by my Kia");
  });

  test("a deletion while the index is being built leaves no file with what was deleted", async () => {
    const chat = newChat();
    chat.user("zeppelin");
    const read = chat.archive.read.bind(chat.archive);
    vi.spyOn(chat.archive, "read").mockImplementationOnce(async (...range) => {
      const entries = await read(...range);
      chat.archive.chats.clear();
      chat.archive.stamp = "2";
      chat.archive.log(chat.chatId).user("quince");
      return entries;
    });
    expect(await chat.search("quince zeppelin")).toBe("2026-03-02\n#1.1 Ana: quince");
    expect(bytesOnDisk(chat)).not.toContain("zeppelin");
  });

  test("an index that a forgetting cannot bring up to date is deleted", async () => {
    const chat = newChat();
    chat.user("zeppelin");
    await chat.search("zeppelin");
    const request = { ...chat.scope, words: "zeppelin" };
    await chat.memory.forgetting.forget(request, await chat.survey("zeppelin"), "id");
    vi.spyOn(chat.archive, "read").mockRejectedValue(new Error("gone"));
    await chat.memory.eraseForgotten(chat.scope);
    await vi.waitFor(() => expect(bytesOnDisk(chat)).not.toContain("zeppelin"), 20_000);
  });

  test("an erasure that a crash cut short is finished at the next start, without a search", async () => {
    const chat = newChat();
    chat.user("zeppelin");
    await chat.search("zeppelin");
    writeFileSync(join(indexFolder(chat.workspace), "notes.0.sqlite"), "zeppelin, in an older format");
    await chat.memory.forgetting.forget({ ...chat.scope, words: "zeppelin" }, await chat.survey("zeppelin"), "id");
    const crashed = gate();
    vi.spyOn(chat.archive, "read").mockImplementationOnce(() => new Promise(() => crashed.open()));
    void chat.memory.eraseForgotten(chat.scope);
    await crashed.opened;
    expect(bytesOnDisk(chat)).toContain("zeppelin");

    await chat.open().resumeErasing(chat.home);
    await vi.waitFor(async () => expect(await erasureMarks(chat.workspace)).toEqual([]), 20_000);
    expect(bytesOnDisk(chat)).not.toContain("zeppelin");
  });

  test("an index that is no longer in use is really closed, which ends its log", async () => {
    const [engine, folder] = [newEngine(), tempFolder()];
    for (let chat = 0; chat < 9; chat++) await engine.call("indexedUpTo", join(folder, `${chat}`), "");
    await vi.waitFor(() => expect(readdirSync(folder).filter((name) => name.startsWith("0"))).toEqual(["0"]), 10_000);
  });

  test("an index that cannot be rewritten is deleted", async () => {
    const folder = tempFolder();
    const erased = new OpenIndexes().use(join(folder, "index"), ({ file }) => {
      vi.spyOn(file, "totals").mockReturnValue({ removed: 1 });
      // SQLite refuses that within a transaction, as it does on a full disk.
      file.transaction(() => file.erase());
    });
    await expect(erased).rejects.toThrow("being built again");
    expect(readdirSync(folder)).toEqual([]);
  });

  test("a forgetting makes no index where there was none", async () => {
    const chat = newChat();
    chat.user("zeppelin");
    await chat.forget("zeppelin");
    expect(existsSync(indexFolder(chat.workspace))).toBe(false);
  });
});

describe("the scan of signs", () => {
  test("it orders by the bits that differ", () => {
    const signs = fc.int32Array({ minLength: 12, maxLength: 12 });
    const counted = (a, b) => [...a].flatMap((word, at) => ((word ^ b[at]) >>> 0).toString(2).match(/1/g) ?? []).length;
    const isOrdered = fc.property(signs, fc.array(signs, { minLength: 5 }), (query, others) => {
      const nearest = new NearestSigns(query, others.length + 1);
      nearest.scan(Int32Array.from(others.flatMap((each) => [...each])), 0, 0, others.length - 1);
      const distances = others.map((other) => counted(query, other));
      expect(nearest.ids().map((id) => distances[id])).toEqual(distances.toSorted((a, b) => a - b));
    });
    fc.assert(isOrdered, { seed: 1 });
  });

  test("it gives the nearest within a range, across blocks, and sees what any process adds", () => {
    const index = new IndexFile(join(tempFolder(), "index.sqlite"));
    const flipped = (count: number) => Float32Array.from({ length: 96 }, (_, at) => (at < count ? -1 : 1));
    const near = { 3: 2, 511: 0, 512: 1, 1400: 3 };
    const ids = Array.from({ length: 1500 }, (_, id) => id);
    const place = {
      thread: 0,
      kind: "user",
      source: "",
      seq: 0,
      start: 0,
      at: 0,
      day: 0,
      isUntrusted: false,
      text: "x",
    };
    index.transaction(() => {
      for (const id of ids) index.add({ ...place, id });
      index.setVectors(ids.map((id) => ({ id, text: "x", vector: flipped(near[id] ?? 20 + (id % 50)) })));
    });
    expect(index.nearest(flipped(0), ALL_IDS, 4)).toEqual([511, 512, 3, 1400]);
    expect(index.nearest(flipped(0), { from: 512, to: 1400 }, 2)).toEqual([512, 1400]);

    const other = new IndexFile(index.path);
    for (const [id, writer] of [
      [2000, index],
      [3000, other],
    ]) {
      writer.transaction(() => {
        writer.add({ ...place, id });
        writer.setVectors([{ id, text: "x", vector: flipped(0) }]);
      });
      expect(index.nearest(flipped(0), ALL_IDS, 1)).toEqual([id]);
    }
    other.close();
    index.close();
  });
});
