import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { noise } from "../attachments/samples.js";
import { use, wordsOf } from "../support/script.js";
import { OWNER, smallTail, startWorld } from "../support/world.js";
import { blocksSent, photo, picture, upkeepOrder } from "./setup.js";

const MARKER = "[image data omitted from summary input]";
const show = (world, bytes, options = {}) => world.ask(undefined, { extra: photo(world, bytes), ...options });
const images = (request) => blocksSent(request, "image");

test("two large photos count by their pixels, and compact nothing", async () => {
  const world = await startWorld({ window: 32_000 });
  const bytes = await noise(1280, 960).jpeg({ quality: 92 }).toBuffer();
  expect(bytes.length).toBeGreaterThan(1e6);
  await show(world, bytes);
  expect(images(await show(world, bytes))).toHaveLength(2);
  expect((await world.transcript()).at(-1).call.estimate).toBeLessThan(6000);
  expect(await world.compactions()).toBe(0);
  expect(upkeepOrder(world)).toEqual([]);
});

test("a 7 MB picture is shrunk, a corrupt one is refused with a reason, and the chat goes on", async () => {
  const world = await startWorld();
  const huge = await noise(1600, 1500).png({ compressionLevel: 0 }).toBuffer();
  expect(huge.length).toBeGreaterThan(7e6);
  expect(images(await show(world, huge))[0].source.data.length).toBeLessThan(3e6);
  await show(world, (await picture()).subarray(0, 100));
  expect(world.shown(/could not read.*damaged/)).toHaveLength(1);
  expect(images(await world.ask("hi"))).toHaveLength(1);
});

test("a picture that the API rejects is replaced by a note for good, and the others stay", async () => {
  const world = await startWorld({ thinking: true });
  await show(world, await picture(100));
  const rejection = { status: 400, errorCode: "media_processing_failed", details: { paths: ["messages.0.content.2"] } };
  await show(world, await picture(300), { steps: [rejection] });
  await world.idle();
  await world.restart();
  const { body } = await world.ask("hi");
  expect(wordsOf(body.messages[0])).toContain("an attachment was removed");
  expect(images({ body })).toHaveLength(1);
});

test("attachments that make every request too large give way, and do not wedge the chat", async () => {
  const world = await startWorld();
  world.bend = (_, request) => images(request).length > 0 && { status: 413 };
  await show(world, await picture());
  expect(world.shown(/left out the oldest/)).toHaveLength(1);
});

test("pictures leave the requests after three finished turns, and stay in the transcript and on disk", async () => {
  const world = await startWorld({ thinking: true });
  const path = world.file("scan.jpg", await picture(50));
  const first = await show(world, await picture(100), { steps: [use("read", { path })] });
  const second = await show(world, await picture(200));
  await world.ask("see [media attached: a.png]");
  expect(images(await world.ask("three"))).toHaveLength(3);

  const cleaned = await show(world, await picture(300));
  expect(images(first)).toHaveLength(2);
  expect(images(cleaned)).toHaveLength(2);
  expect(images(cleaned)[0].source).toEqual(images(second)[2].source);
  expect(cleaned.raw.split("[image data removed - already processed by model]")).toHaveLength(3);
  expect(cleaned.raw).toContain("[media attached: a.png]");
  expect(blocksSent(cleaned, "thinking")).toEqual([]);

  await world.ask("five");
  expect((await world.ask("six")).raw).toContain("see [media reference removed - already processed by model]");
  const { parts } = (await world.transcript()).find(({ kind }) => kind === "user");
  const { chat } = await world.state();
  expect(existsSync(`${world.store.home.media(chat.id)}/${parts.find(({ type }) => type === "image").file}`)).toBe(
    true,
  );
});

test("the summariser gets markers and no pixels, in at most 847 bytes", async () => {
  const world = await startWorld(smallTail());
  const bytes = await picture();
  world.script.push("Seen.");
  for (let album = 0; album < 10; album++) {
    for (let each = 0; each < 3; each++) {
      world.telegram.say(OWNER, undefined, { ...photo(world, bytes), media_group_id: `album${album}` });
    }
  }
  await world.sees(/Seen/);
  await world.idle();
  await world.ask("that was all", { reply: "Very well. ".repeat(400) });
  expect(images(world.requests("turn").at(-1)).length).toBeGreaterThan(16);
  await world.compact();

  expect([...world.requests("flush"), ...world.requests("summary")].flatMap(images)).toEqual([]);
  const lines = wordsOf(world.requests("summary")[0].body.messages[0]).split("\n");
  const added = lines.filter((line) => line === MARKER || line.startsWith("Images omitted"));
  expect(added.length).toBeGreaterThan(2);
  expect(Buffer.byteLength(`${added.join("\n")}\n`)).toBeLessThanOrEqual(847);
});
