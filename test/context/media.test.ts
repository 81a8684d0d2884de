import { expect, test } from "vitest";
import { planImageCleanup, planMediaRepair, planMediaShedding } from "../../src/context/media.js";
import { projection } from "../../src/context/view.js";
import { History, image, text, thought } from "./history.js";

const REMOVED = text("[image data removed - already processed by model]");
const cleanUp = (history) => history.add(projection(history.view, "images", planImageCleanup(history.view), false));

function withPhotos(finishedTurns) {
  const history = new History();
  for (let turn = 0; turn < finishedTurns; turn++) {
    history
      .user("look", image())
      .step([[image()]])
      .reply([thought(), text("Seen.")]);
  }
  return history.user("and this", image());
}

test("the three newest finished turns and the current one keep their pictures", () => {
  expect(planImageCleanup(withPhotos(3).view)).toEqual([]);
  expect(planImageCleanup(withPhotos(4).view)).toEqual([
    { seq: 2, how: "media", parts: [text("look"), REMOVED] },
    { seq: 4, how: "media", parts: [REMOVED] },
  ]);
});

test("messages that are answered together count as one turn", () => {
  expect(planImageCleanup(withPhotos(3).user("more").user("more").view)).toEqual([]);
});

test("references to media are replaced in old messages and results, and not in the model's words", () => {
  const words = "a [media attached: x.png (image/png)] b [Image: source: /tmp/y.png] c media://inbound/z.png d";
  const history = new History().user(words).step([words]).reply(words).turns(3).user(words);
  const gone = "[media reference removed - already processed by model]";
  const parts = [text(`a ${gone} b ${gone} c ${gone} d`)];
  expect(planImageCleanup(history.view)).toEqual([2, 4].map((seq) => ({ seq, how: "media", parts })));
});

test("a second clean-up changes nothing, and the entries keep their pictures", () => {
  const history = withPhotos(5);
  const stored = structuredClone(history.all);
  expect(planImageCleanup(cleanUp(history).view)).toEqual([]);
  expect(history.all.slice(0, -1)).toEqual(stored);
});

test("a clean-up drops the thinking that it spoils, in the kept turns too", () => {
  const history = withPhotos(4);
  expect(JSON.stringify(history.view.items.map(({ content }) => content))).toContain("thinking");
  expect(JSON.stringify(cleanUp(history).view.items.map(({ content }) => content))).not.toContain("thinking");
});

test("a picture that a summary carries goes when its turn is old", () => {
  const history = new History().user("look", image()).step(["a"]).step(["b"]);
  history.compact(history.lastSeq - 1, { request: "look", media: [image()] });
  history.reply("Done.").turns(2);
  expect(planImageCleanup(history.user("third").view)).toEqual([]);
  expect(cleanUp(history.reply("Yes.").user("fourth")).view.summary.parts.at(-1)).toEqual(REMOVED);
});

test("a refused file is replaced wherever it stands; if none is named, the newest is", () => {
  const history = new History().user("1", image("bad")).user("2", image("bad")).user("3", image("good"));
  expect(planMediaRepair(history.view, ["bad"]).map(({ seq }) => seq)).toEqual([2, 3]);
  expect(planMediaRepair(history.view, []).map(({ seq }) => seq)).toEqual([4]);
});

test("of attachments that are too much at once, the older half gives way", () => {
  const [{ parts }] = planMediaShedding(new History().user("album", image("1"), image("2"), image("3")).view);
  expect(parts.map((part) => part.file)).toEqual([undefined, undefined, undefined, "3"]);
});
