import { expect, test } from "vitest";
import { carryIdentifiers, identifierLine, identifiersOf } from "../../src/context/identifiers.js";
import { textTokens } from "../../src/context/tokens.js";
import { filler } from "../support/script.js";
import { History, limitsFor, text } from "./history.js";

function carry(history, { tokens = 20_000, earlier = [], isForgotten = (_) => false } = {}) {
  const found = history.all.flatMap((entry) => [...identifiersOf(entry)].flat());
  return carryIdentifiers([...earlier, ...found], tokens, isForgotten);
}
const texts = (identifiers) => identifiers.map((each) => each.text);
const tickets = (project, count) => Array.from({ length: count }, (_, index) => `${project}-${1000 + index}`);

test.each([
  "INV-20931",
  "#4821",
  "7315",
  "X7K2PQ",
  "https://example.org/p/7731?ref=a&b=%20c",
  `https://example.org/signed?token=${"aB3".repeat(200)}`,
  "9f8c2a1e-77b4-4c1d-a0e3-5d2b6f9c0a11",
  "40213fe",
  "/srv/app/deploy.yaml",
  "C:\\Users\\dana\\plan.docx",
  "dana+bees@example.org",
  "10.0.0.12:8080",
  "00:11:22:33:44:55",
  "v2.14.1",
  "+62 812 3456 7890",
  "DE89 3704 0044 0532 0130 00",
  "ABCD-EFGH-JKLM",
  "xKqPzLmWvRt",
  "tok_abcdefghijklmnopqr",
  "STRIPE_WEBHOOK_URL",
])("an identifier is found exactly, wherever it stands in a sentence: %s", (id) => {
  for (const sentence of [`It is ${id}.`, `${id}, I think`, `(see ${id})`, `use \`${id}\`!`, `番号は${id}。次へ`]) {
    expect(texts(carry(new History().user(sentence))), sentence).toEqual([id]);
  }
});

test("ordinary words, dates, times, amounts and media references are not identifiers", () => {
  const words = "On 2027-01-02 at 09:30:15, in 2026, a well-known 250ml jar cost 12.50. OK? media://inbound/a1b2c3.png";
  expect(carry(new History().user(words + filler(3000).replace("topic1", "")))).toEqual([]);
});

test("they are taken from replies, calls, results, attached files and overheard talk, but not from recall", () => {
  const history = new History().user("see", text('<besom-file name="a1b2c3d4.txt">\nFILE-11\n</besom-file>'));
  history.add({ kind: "aside", topic: "overheard", text: "HEARD-12" });
  history.step(["OUT-13"], { input: { deep: [{ id: "CALL-14" }] } }).step(["OLD-15"], { tool: "recall" });
  expect(texts(carry(history.reply("SAID-16"))).sort()).toEqual([
    "CALL-14",
    "FILE-11",
    "HEARD-12",
    "OUT-13",
    "SAID-16",
  ]);
});

test("a number is carried with the words that say what it is", () => {
  const [found] = carry(new History().user("Hello. The gate code is 7315"));
  expect(identifierLine(found)).toBe('7315 (after "The gate code is")');
});

test("there is room for a hundred in a small window, within a tenth of it", () => {
  const { summaryBudget } = limitsFor(8000);
  const carried = carry(new History().user(tickets("INV", 100).join(" and then ")), { tokens: summaryBudget });
  expect(texts(carried)).toEqual(tickets("INV", 100));
  expect(textTokens(carried.map(identifierLine).join("\n"))).toBeLessThanOrEqual(summaryBudget);
});

test("tools' identifiers fall out first, then the assistant's, then users', and the stalest first", () => {
  const history = new History()
    .user("USR-1000 USR-1001")
    .reply("SAID-1000")
    .step([tickets("OUT", 5000).join(" ")]);
  expect(texts(carry(history, { tokens: 26 }))).toEqual(["OUT-5998", "OUT-5999", "SAID-1000", "USR-1000", "USR-1001"]);
  expect(texts(carry(history, { tokens: 9 }))).toEqual(["USR-1001"]);
  expect(carry(history)).toHaveLength(122);
});

test("one that comes up again is fresh again, and stays the user's", () => {
  const earlier = carry(new History().user("USR-1000 USR-1001 USR-1002"));
  const carried = carry(new History().step(["USR-1000 OUT-1000"]), { earlier, tokens: 10 });
  expect(carried).toMatchObject([
    { text: "USR-1002", from: "user" },
    { text: "USR-1000", from: "user" },
  ]);
});

test("one that is too long for the room does not push the others out", () => {
  const history = new History().user(`INV-1 https://example.org/${"a1".repeat(400)}`);
  expect(texts(carry(history, { tokens: 250 }))).toEqual(["INV-1"]);
});

test("a forgotten identifier is not carried", () => {
  const history = new History().user("My locker is 8812. The gate is 7315");
  expect(texts(carry(history, { isForgotten: (line) => line.includes("8812") }))).toEqual(["7315"]);
  const lines = carry(history, { isForgotten: (line) => line.includes("locker") }).map(identifierLine);
  expect(lines).toEqual(["8812", '7315 (after "The gate is")']);
});
