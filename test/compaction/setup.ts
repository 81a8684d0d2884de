// What the whole-product tests of compaction and pruning share.
import { expect } from "vitest";
import { plain } from "../attachments/samples.js";
import { blocksIn } from "../fakes/anthropic-rules.js";
import { filler, use } from "../support/script.js";
import { until } from "../support/until.js";

export const MINUTE = 60_000;
export const TOO_LONG = { status: 400, message: "prompt is too long: 200123 tokens > 200000 maximum" };
/** A failure that is not tried again. */
export const REFUSED = { status: 400, message: "Scripted refusal" };
export const NO_ECONOMY = { economy: { enabled: false } };

export const blocksSent = ({ body }, type) =>
  body.messages
    .flatMap(({ content }) => blocksIn(content))
    .flatMap((block) => [block, ...(block.type === "tool_result" ? block.content : [])])
    .filter((block) => block.type === type);

export const upkeepOrder = (world) =>
  world.anthropic.requests.flatMap((each) =>
    ["flush", "summary"].filter((kind) => world.requests(kind).includes(each)),
  );

export const expectNoOverflow = (world) =>
  expect(world.anthropic.requests.filter(({ status }) => status === 400).map(({ tokens }) => tokens)).toEqual([]);

/** A step that reads a file with `mid<index>x` at its centre. */
export function readStep(world, index, chars) {
  const half = filler(chars / 2 - 20, index).replace(/^topic\d+/, "");
  return use("read", { path: world.file(`f${index}.txt`, `head${index}x ${half} mid${index}x ${half} tail${index}x`) });
}
export const readSteps = (world, count, chars) => Array.from({ length: count }, (_, at) => readStep(world, at, chars));

/** Adds turns, each with its upkeep finished, until `isDone`. Resolves to their marks. */
export async function fillUntil(world, isDone) {
  const marks: string[] = [];
  while (!isDone()) {
    expect(marks.length).toBeLessThan(80);
    marks.push(...(await world.fill(1)));
    await world.idle();
  }
  return marks;
}

export const autoCompactions = (world) => world.logged("embedded run auto-compaction complete").length;
export const requested = (world, kind) => until(() => world.requests(kind).at(-1), `a ${kind} request`);

export const picture = (width = 200, height = 200) => plain(width, height).jpeg().toBuffer();
export const photo = (world, bytes, caption = "look") => ({
  caption,
  photo: [{ ...world.telegram.file(bytes), width: 1, height: 1 }],
});
