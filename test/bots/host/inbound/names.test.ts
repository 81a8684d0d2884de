import { expect, test } from "vitest";
import { callsByName } from "../../../../bots/host/inbound/names.js";

const NAMES = ["Tofu", "두부", "Тофу", "豆腐", "アイ", "İpek", "Mr. Bean", "@Zoë", "🦞", "राम"];

test.each([
  "tofu?",
  "Hey, TOFU!",
  "tofurkey, says @Tofu",
  "Tofu's turn",
  "Ｔｏｆｕ hello",
  "두부야 오늘 날씨 어때?",
  "두부님한테도 물어봐",
  "두부가 뭐래?".normalize("NFD"),
  "Tofu야 안녕",
  "ТОФУ, привет",
  "豆腐今天天气怎么样",
  "你好Tofu在吗",
  "アイさん、おはよう",
  "ipek, merhaba",
  "mr.  bean",
  "zoe\u0308?",
  "hi🦞there",
  "राम, नमस्ते",
])("%j calls the bot", (text) => {
  expect(callsByName(text, NAMES)).toBe(true);
});

test.each([
  "we need more tofurkey",
  "tofus and notofu and tofu_bot and tofu2",
  "순두부 먹자",
  "두부김치 먹자",
  "두부가게 어디야",
  "тофурки",
  "アイスクリーム",
  "Mrs Bean, Zoe",
  "रामायण",
  "https://example.com/tofu or tofu@example.com",
])("%j does not", (text) => {
  expect(callsByName(text, NAMES)).toBe(false);
});
