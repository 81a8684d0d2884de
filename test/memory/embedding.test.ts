import { once } from "node:events";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { loadEmbedder } from "../../src/memory/embedding/embedder.js";
import { ENCODER_FILE, modelFolder, VOCABULARY_FILE } from "../../src/memory/embedding/model.js";
import { pullModel } from "../../src/memory/embedding/pull.js";
import { Vocabulary } from "../../src/memory/embedding/vocabulary.js";
import { dot, unit } from "../../src/memory/search/vectors.js";
import { tempFolder } from "../support/folder.js";
import { until } from "../support/until.js";
import { useCommandLine } from "../support/verbs.js";
import { startWorld } from "../support/world.js";
import { installTinyModel, pinned, publishedFiles } from "./tiny-model.js";

const besom = useCommandLine();
const FILES = publishedFiles();
const MODEL = pinned(FILES);

async function startHub(answer = (response, bytes) => (bytes ? response.end(bytes) : response.writeHead(404).end())) {
  const asked: string[] = [];
  const server = createServer(({ url = "" }, response) => {
    asked.push(url);
    answer(response, FILES[url.replace("/someone/tiny/resolve/0123456789/", "")]);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { asked, models: tempFolder(), endpoint: `http://127.0.0.1:${server.address().port}`, isOffline: false };
}

test("a word is cut into its likeliest pieces, and a long text is cut short", () => {
  const vocabulary = new Vocabulary(join(modelFolder(installTinyModel().models), VOCABULARY_FILE));
  expect(vocabulary.tokenize("ｃａｒs\n☃☃ \ud800", 20).join(" ")).toBe("<s> ▁car s ▁ <unk> ▁ <unk> </s>");
  expect(vocabulary.tokenize("dog ".repeat(99), 4).join(" ")).toBe("<s> ▁dog ▁dog </s>");
});

describe("pulling the model", () => {
  test("two pulls at once leave one model that runs and no draft, and a third downloads nothing", async () => {
    const hub = await startHub();
    mkdirSync(join(hub.models, ".download-killed"));
    await Promise.all([pullModel(hub, MODEL), pullModel(hub, MODEL)]);
    hub.asked.length = 0;
    await pullModel(hub, MODEL);
    expect([hub.asked, readdirSync(hub.models)]).toEqual([[], ["tiny-0123456"]]);
    const embed = await loadEmbedder(modelFolder(hub.models, MODEL));
    const [car, kia, dog] = (await Promise.all(["my car", "a Kia", "the dog"].map(embed))).map(unit);
    expect(dot(car, kia)).toBeCloseTo(1);
    expect(dot(car, dog)).toBeLessThan(0.1);
  });

  test.each([
    ["a refusal", (response) => response.writeHead(403).end(), "status 403"],
    ["other bytes", (response, bytes) => response.end(bytes.toReversed()), "wrong checksum"],
    ["too many bytes", (response, bytes) => response.write(Buffer.concat([bytes, bytes])), "wrong checksum"],
    ["a broken connection", (response) => response.write("{", () => response.destroy()), "broke off"],
  ])("%s leaves nothing behind", async (_, answer, reason) => {
    const hub = await startHub(answer);
    await expect(pullModel(hub, MODEL)).rejects.toThrow(reason);
    expect(readdirSync(hub.models)).toEqual([]);
  });

  test("besom pull downloads nothing when offline, and doctor says how search goes", async () => {
    const { endpoint, asked } = await startHub();
    const root = tempFolder();
    const refused = await besom(root, ["pull"], { HF_ENDPOINT: endpoint, HF_HUB_OFFLINE: "1" });
    expect([refused.code, refused.err, asked]).toEqual([1, expect.stringContaining("HF_HUB_OFFLINE"), []]);
    expect((await besom(root, ["doctor"])).out).toMatch(/\? Search +By words only.*pull/);

    const { models } = installTinyModel(join(root, "models"));
    expect((await besom(root, ["pull"])).out).toContain(modelFolder(models));
    expect((await besom(root, ["doctor"])).out).toMatch(/✓ Search +By words and by meaning/);
    writeFileSync(join(modelFolder(models), ENCODER_FILE), "damaged");
    expect((await besom(root, ["doctor"])).out).toMatch(/! Search +By words only. The embedding model does not run/);
  });

  test("the first search starts the download, whose failure fails nothing and shows in /status", async () => {
    const { endpoint, asked, models } = await startHub();
    const world = await startWorld({ env: { HF_HUB_OFFLINE: "0", HF_ENDPOINT: endpoint, BESOM_MODELS: models } });
    const status = async () => (await world.send("/status", { awaits: /Context/ })).text;
    await world.ask("I bought a Kia");
    expect([await status(), asked]).toEqual([expect.stringContaining("by words only"), []]);

    await world.send("/search Kia", { awaits: /I bought a Kia/ });
    await until(async () => (await status()).includes("status 404"));
    await world.send("/search car", { awaits: /Nothing found/ });
    expect(asked).toHaveLength(1);

    installTinyModel(models);
    await world.send("/search car", { awaits: /I bought a Kia/ });
    expect(await status()).not.toContain("by words only");
  });
});
