import { expect, test } from "vitest";
import { Matcher } from "../../../src/memory/forget/matcher.js";
import { Phrase } from "../../../src/memory/forget/phrase.js";
import { valuesOf } from "../../../src/memory/forget/values.js";

const valuesIn = (words, said) => valuesOf(said, new Phrase(words)).values;
const banOf = (words, said = "") => new Matcher({ words, values: valuesIn(words, said), spared: [] });

test.each([
  ["my GATE codes", "The code of the gate", "The gate\nThe code"],
  ["divorce", "She is divorced", "A diver"],
  ["university", "Two universities", "The universe"],
  ["Paris", "PARIS's metro", "The parish, by comparison"],
  ["plan", "I planned it", "The plane"],
  ["vitamin d", "Takes vitamin D", "Takes vitamin C"],
  ["Dan phone", "Dan's phone broke", "Ana's phone broke"],
  ["US visa", "a US visa", "a UK visa"],
  ["Mangwon-ro", "at mangwon ro", "Mangwon market, on Pangyo-ro"],
  ["5.5", "It was 5.5.", "5 of 5, or 15.5, or 55"],
  ["café", "ＣＡＦＥ", "caffeine"],
  ["gerbang", "Kode gerbangnya", "gerbong"],
  ["Москва", "Живу в Москве", "москит"],
  ["Αθήνα", "της Αθήνας", "Αθηναϊκός"],
  ["مستشفى", "ذهبت إلى المستشفى", "ذهبت إلى المدرسة"],
  ["חיפה", "אני גר בחיפה", "אני גר בעכו"],
  ["दिल्ली", "मैं दिल्ली में हूँ", "मेरा दिल"],
  ["เชียงใหม่", "ฉันอยู่ที่เชียงใหม่ค่ะ", "รถใหม่"],
  ["사과", "사과를 샀어", "사람이 많아"],
  ["고양이", "고양이가 아파", "고양시에 살아"],
  ["집", "집에서 쉬어", "집중이 안 돼"],
  ["여권은", "여권이 없어", "여기 있어"],
  ["생신", "할머니생신은 삼월이에요", "생일"],
  ["番号", "玄関の暗証番号は", "一番の信号"],
  ["张伟", "我和张伟吃饭", "一张很伟大的照片"],
])("%s is in %j, and not in %j", (words, holder, other) => {
  expect([holder, other].map((text) => banOf(words).covers(text))).toEqual([true, false]);
});

test.each([
  ["door code", "My door code is 7315, and the invoice is 55821.", ["7315"]],
  ["door code", "The zip code is 90210 and the door code is 7315", ["7315"]],
  ["door code", "On 2026-03-05 I paid $1,249. Door code:7315. Bus 4402.", ["7315"]],
  ["door code", "The door code for the back entrance of the office is **7315**", ["7315"]],
  ["door code", "The door code, which Ana chose, is 7315 until 2027", ["7315"]],
  ["door code", "7315 is my door code", ["7315"]],
  ["door code", "The code is 7315 for the front door", ["7315"]],
  ["door code", "I changed the door code from 7315 to 9921", ["7315", "9921"]],
  ["door code", "I changed the door code. It's 9921 now.", ["9921"]],
  ["door code", "Door code:\n7315\nBus:\n4402", ["7315"]],
  ["door code", "The door code is 7315 Hana knows it", ["7315"]],
  ["office", "See https://pics.example/office-desk-1615332.jpg", []],
  ["pin", "My PIN, 7315, is secret", ["7315"]],
  ["door code", "I use 7315 for the door code", ["7315"]],
  ["door code", "I paid $1,249 for the door code", []],
  ["door code", "He said the door code would be 7315", ["7315"]],
  ["salary", "I have a salary of $84,500", ["84,500"]],
  ["booking reference", "Booking reference ABC123 for the hotel", ["ABC123"]],
  ["현관 비밀번호", "현관 비밀번호를 9921로 바꿨어", ["9921"]],
  ["door code", "door code 7315 works", ["7315"]],
  ["door code 7315", "Remember the door code 7315", ["7315"]],
  ["door code", "I lost the door code so I called 555-0188", []],
  ["door code", "I sent the door code to 555-0188", []],
  [
    "doctor",
    "My doctor is at dr.lee@clinic.example, or on +1 555 010 4477, since 2019",
    ["dr.lee@clinic.example", "+1 555 010 4477"],
  ],
  ["doctor", "I told the doctor my order number is 88123", []],
  ["passport", "My passport number is M1234567 and it expires 2031-04-01", ["M1234567"]],
  ["salary", "My salary is $84,500 a year", ["84,500"]],
  ["address", "My address is 12 Mangwon-ro, near 88 Pangyo-ro", ["12 Mangwon-ro"]],
  ["Mangwon-ro", "We moved from Mangwon-ro to 1288 Pangyo-ro on 2026-03-05 for 850,000 won", []],
  ["Mangwon-ro", "Old: Mangwon-ro, new: 1288 Pangyo-ro", []],
  ["Paris", "The hotel in Paris was $1,249", []],
  ["Paris", "Paris 2417 people came", []],
  ["IELTS score", "My IELTS score was only 5.5, so my English is worse than I thought.", ["5.5"]],
  ["therapist", "My therapist is Dr. Okafor, on Mill Lane", []],
  ["wifi password", "the wifi password is swordfish, and the room is 4402", ["swordfish"]],
  ["wifi password", "The wifi password is Tr0ub4dor&3.", ["Tr0ub4dor&3"]],
  ["wifi password", 'The wifi password is "open sesame"', ["open sesame"]],
  ["wifi password", "The wifi password is wrong. The wifi password is on the fridge.", []],
  ["현관 비밀번호", "현관 비밀번호는 7315이고 택배 비밀번호는 9921이야", ["7315"]],
  ["비밀번호", "와이파이 비밀번호는 무지개떡이야", ["무지개떡"]],
  ["망원로", "망원로에서 1288 판교로로 이사했어", []],
  ["暗証番号", "玄関の暗証番号は７３１５です。家賃は84500円。", ["7315"]],
  ["密码", "门的密码是7315，房租是8450元", ["7315"]],
  ["kode gerbang", "Kode gerbangnya 7315", ["7315"]],
  ["код", "Код от двери — 7315, квартира 4402", ["7315"]],
  ["код двери", "Код от двери 7315", ["7315"]],
  ["Türcode", "Der Türcode lautet 7315", ["7315"]],
  ["رمز الباب", "رمز الباب هو ٧٣١٥", ["7315"]],
  ["कोड", "दरवाज़े का कोड ७३१५ है", ["7315"]],
  ["รหัสประตู", "รหัสประตูคือ 7315", ["7315"]],
])("the values of %s in %j are %j", (words, said, expected) => {
  expect([...new Set(valuesIn(words, said).map(({ text }) => text))]).toEqual(expected);
});

test.each([
  [
    "7315",
    ["pin:7315.", "7-3-1-5", "７３１５", "٧٣١٥", "7315예요", "7315,4402"],
    ["173150", "$73.15", "555-7315", "a7315f"],
  ],
  ["+1 555 010 4477", ["(555) 010-4477", "15550104477"], ["555 010 4478", "4477"]],
  ["dr.lee@clinic.example", ["mail DR.LEE@clinic.example."], ["ben@clinic.example", "Dr. Lee"]],
  ["84,500", ["84500", "$84,500."], ["184,500", "84,500,000"]],
  ["12 Mangwon-ro", ["Lives at 12 mangwon-ro"], ["12 eggs", "112 Mangwon-ro"]],
])("the value %s is hidden however it is written, and no other", (value, same, others) => {
  const ban = banOf("secret", `The secret is ${value}`);
  expect(same.filter((text) => !ban.covers(text))).toEqual([]);
  expect(others.filter((text) => ban.covers(text))).toEqual([]);
});

test.each(["12", "5.5", "731", "2019", "1500", "10,000", "9:30", "10am", "80kg", "2026-03-05", "12.50", "B14"])(
  "the common value %s counts only beside one of the words",
  (value) => {
    const ban = banOf("IELTS score", `My IELTS score is ${value}`);
    expect(ban.covers(`IELTS: ${value}`)).toBe(true);
    expect(ban.covers(`Ana said ${value} at lunch`)).toBe(false);
  },
);

test("a very long and repetitive text is still read", () => {
  for (const unit of ["code ", "1 ", "1-", "12 ", "a.", "code is 1, ", "가", "(", " "]) {
    const text = `The code is 7315. ${unit.repeat(20_000)}`;
    expect(banOf("code", text).covers(text)).toBe(true);
  }
});
