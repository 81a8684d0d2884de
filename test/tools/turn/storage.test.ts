import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fetchOf, lastResult, loopbackWeb, resultOf } from "../../agent/helpers.js";
import { noise } from "../../attachments/samples.js";
import { filler, toolResults, use } from "../../support/script.js";
import { startWorld } from "../../support/world.js";

test("what tools store stops at half of media.maxChatBytes, with the reason, and old files give way", async () => {
  const world = await startWorld({ settings: { ...loopbackWeb, media: { maxChatBytes: 400_000 } } });
  const send = (name) => resultOf(world, "send_file", { path: world.file(name, name.padEnd(190_000)) });
  const document = { ...world.telegram.file(Buffer.from("my only copy")), file_name: "mine.txt" };
  await world.ask(undefined, { extra: { document } });
  expect(await send("a.txt")).toContain("on its way");
  expect(await send("b.txt")).toMatch(/no room.*media\.maxChatBytes/);
  const picture = world.file("c.png", await noise(100, 100).png().toBuffer());
  expect(await resultOf(world, "read", { path: picture })).toContain("no room");
  const page = await fetchOf(`START ${filler(90_000)} END`);
  const long = lastResult(await world.ask(`fetch ${page.content[0].input.url}`, { steps: [page] }));
  expect(long).toMatch(/START.*the middle is not kept.*media\.maxChatBytes.*END/s);

  await world.idle();
  world.skip(25 * 3_600_000);
  const request = await world.ask("look", { steps: [use("read", { path: picture })] });
  expect(toolResults(request).at(-1).content.at(-1).type).toBe("image");
  const folder = join(world.root, "chats", (await world.state()).chat.id, "media");
  const files = readdirSync(folder).sort();
  expect(files.map((name) => name.split("-")[0])).toEqual(["in", "read"]);
  expect(statSync(join(folder, files[0])).size).toBe(12);
});

test("in a small window, the calls that each cut names lead through all of a long result", async () => {
  const world = await startWorld({ window: 24_000, settings: loopbackWeb });
  const words = Array.from({ length: 7000 }, (_, index) => `w${index}x`);
  let shown = lastResult(await world.ask("fetch", { steps: [await fetchOf(words.join(" "))] }));
  let joined = "";
  for (let next = true; next; ) {
    const [, text, call] = /^<besom-data[^>]*>\n([^\n]*)(?:\n\[[^{\n]*(\{.*?\}))?/.exec(shown);
    joined += text;
    next = Boolean(call);
    if (call) shown = await resultOf(world, "recall", JSON.parse(call));
  }
  expect(joined).toBe(words.join(" "));
});
