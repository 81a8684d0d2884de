import { expect, test } from "vitest";
import { addressesIn, addressKey, notGivenIn } from "../../common/addresses.js";

const isGiven = (text: string, url: string) => notGivenIn([text], [[addressKey(new URL(url))]]).length === 0;

test.each([
  ["see example.org/a.", "https://www.example.org/a/#part"],
  ["[https://a.example](https://b.example/x?p=1&q=2), or", "https://b.example/x?p=1&q=2"],
  ["(at [Mole](https://w.example/Mole_(unit))).", "https://w.example/Mole_(unit)"],
  ["https://a.example/글를 https://a.example/two를 읽어줘", "https://a.example/two"],
  ["https://a.example/위키 읽어줘", "https://a.example/위키"],
  ['{"next":"http://a.example:8080/?a=1&amp;b=2"}', "http://a.example:8080/?a=1&b=2"],
])("%s gives its address", (text, url) => {
  expect(isGiven(text, url)).toBe(true);
});

test.each([
  "https://a.example/log?q=73159",
  "https://a.example/log/73159?q=",
  "https://73159.a.example/log?q=",
  "https://73159@a.example/log?q=",
  "https://a.example:7315/log?q=",
  "https://a.example/lOg?q=",
  "https://a.example/lo",
])("%s is another address", (url) => {
  expect(isGiven("open https://a.example/log?q= now", url)).toBe(false);
});

test("a mail address is the same in any case, and a link in JSON with its slashes escaped", () => {
  expect(notGivenIn(["Ana.B@Example.org"], addressesIn("Her mail is ana.b@example.org"))).toEqual([]);
  expect(notGivenIn(['{"next":"https:\\/\\/example.org\\/2"}'], addressesIn("https://example.org/2"))).toEqual([]);
  expect(notGivenIn(["example.org/a"], addressesIn("example.org/A"))).toHaveLength(1);
});
