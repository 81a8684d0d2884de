import { expect, test } from "vitest";
import { routeOf } from "../../../../bots/host/inbound/route.js";
import { COMMANDS } from "../../harness.js";

const route = (text, kind = "private", extra = {}) =>
  routeOf(
    { kind: "message", text, files: [], addressed: false, platformChat: { kind }, ...extra },
    "Besom_bot",
    COMMANDS,
  );

test.each([
  ["/compact", ""],
  ["/Compact", ""],
  ["\uFEFF  /COMPACT@besom_BOT   the API ", "the API"],
  ["/compact\r\nthe API\r\nand tests", "the API\nand tests"],
  ["/compact\u00a0the API", "the API"],
  ["@besom_bot /compact the API", "the API"],
])("%j is the compact command, in private and in a group", (text, argument) => {
  for (const kind of ["private", "group"]) {
    expect(route(text, kind)).toEqual({ kind: "command", name: "compact", argument, lane: "inbox" });
  }
});

test.each(["/usr/bin/env is what?", "/new.txt is empty", "/ new", "see /new", "/", "@anna /new"])(
  "%j is a message",
  (text) => expect(route(text)).toEqual({ kind: "message", addressed: true }),
);

test("another bot's command is ignored", () => {
  expect(route("/new@other_bot", "group")).toEqual({ kind: "ignore" });
});

test("an edit or a forward is never a command", () => {
  expect(route("/new", "private", { edited: true }).kind).toBe("message");
  expect(route("/new", "private", { forwardedFrom: "Anna" }).kind).toBe("message");
});

test("an unknown word is answered at once in private, and is talk in a group unless it names the bot", () => {
  expect(route("/compcat")).toMatchObject({ name: "compcat", lane: "control" });
  expect(route("/roll", "group")).toEqual({ kind: "message", addressed: false });
  expect(route("/compcat@besom_bot", "group")).toMatchObject({ name: "compcat", lane: "control" });
  expect(route("/start", "group")).toMatchObject({ name: "start", lane: "control" });
});
