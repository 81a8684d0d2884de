import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { chatKey } from "../../../queue/keys.js";
import { START } from "../archive.js";
import { fill, newChat, TODAY } from "../setup.js";

async function gateChat() {
  const chat = newChat();
  fill(chat, 10);
  chat.user("The gate code is 7315. The bus is number 4402.");
  chat.assistant("Got it: 7 3 1 5.");
  fill(chat, 10);
  chat.assistant("Type 7315 at the keypad.");
  chat.user("The garden needs water");
  await chat.note("The user's gate code is 7315", "Ana likes tea");
  return chat;
}

const hiding = async (chat) => (await chat.memory.forgotten(chat.workspace, chat.chatId)).hides;

const going = ({ findings }) => findings.filter(({ goes }) => goes).map(({ text }) => text);
const idOf = ({ findings }, text) => findings.find((each) => each.text.includes(text)).id;

describe("forgetting", () => {
  test("the preview names what would go, and changes nothing", async () => {
    const chat = await gateChat();
    expect(going(await chat.survey(" my GATE codes "))).toEqual([
      "7315",
      "- The user's gate code is 7315",
      "Type 7315 at the keypad.",
      "Got it: 7 3 1 5.",
      "The gate code is 7315.",
    ]);
    expect(await chat.search("gate")).toContain("7315");
    expect(chat.read(TODAY)).toContain("7315");
  });

  test("no name, topic or neighbouring value goes with the words", async () => {
    const chat = newChat();
    chat.user("On 2026-03-05 I left 12 Mangwon-ro for 1288 Pangyo-ro with Hana, for 850,000 won.");
    chat.assistant("I hope Hana likes it.");
    const others = ["Hana is allergic to penicillin", "Lives at 1288 Pangyo-ro", "Paid 850,000 on 2026-03-05"];
    await chat.note("Lived at 12 Mangwon-ro", ...others);
    await chat.forget("Mangwon-ro");
    expect(await chat.note("Hana turns 12", "Misses Mangwon-ro")).toBe(1);
    expect(chat.read(TODAY)).toBe([...others, "Hana turns 12"].map((note) => `- ${note}\n`).join(""));
    expect(await chat.search("Hana")).toContain("I hope Hana likes it");
  });

  test("a common value goes from the reply that repeats it, and from nowhere else", async () => {
    const chat = newChat();
    chat.user("I ran 5.5 km");
    chat.user("My IELTS score was 5.5");
    chat.assistant("A 5.5 is a start.");
    expect(going(await chat.forget("IELTS score"))).toEqual(["5.5", "A 5.5 is a start.", "My IELTS score was 5.5"]);
    expect(await chat.search("start")).not.toContain("5.5 is");
    expect(await chat.note("Runs 5.5 km", "Got 5.5 in IELTS")).toBe(1);
  });

  test("a common value that is given alone bans nothing later", async () => {
    const chat = newChat();
    chat.user("Locker 12 is mine");
    await chat.forget("12");
    expect(await chat.search("locker")).not.toContain("12");
    expect(await chat.note("Buy 12 eggs")).toBe(1);
  });

  test("a preview shows nothing that is forgotten already", async () => {
    const chat = await gateChat();
    await chat.forget("gate code");
    expect(going(await chat.survey("gate"))).toEqual([]);
    expect(going(await chat.survey("bus"))).toEqual(["4402", "The bus is number 4402."]);
  });

  test("a line that is left out stays, with its own value, and can still be found", async () => {
    const chat = await gateChat();
    chat.user("The office gate code is 9921. Ben has the key.");
    await chat.note("The office gate code is 9921", "Dial 9921 at work", "Bus 7315 goes to the airport");
    const survey = await chat.survey("gate code");
    await chat.forget("gate code", { leftOut: [idOf(survey, "- The office"), idOf(survey, "- Bus")] });
    expect(chat.read(TODAY)).toBe(
      "- Ana likes tea\n- The office gate code is 9921\n- Dial 9921 at work\n- Bus 7315 goes to the airport\n",
    );
    expect(await chat.search("office airport")).toMatch(/(?=.*Bus 7315)(?=.*Ben has the key)/s);
    expect(await chat.note("Home PIN: 7315", "Bus 7315 goes to the airport. The gate code is short.")).toBe(0);
  });

  test("a value that is left out is hidden only where the words are", async () => {
    const chat = await gateChat();
    await chat.forget("gate code", { leftOut: [idOf(await chat.survey("gate code"), "7315")] });
    expect(await chat.search("keypad")).toContain("Type 7315");
    expect(chat.read(TODAY)).toBe("- Ana likes tea\n");
  });

  test("words that name nothing are refused", async () => {
    const chat = await gateChat();
    for (const words of ["", "all of it", "?!"]) await expect(chat.forget(words)).rejects.toThrow("names nothing");
    await expect(chat.forget("x".repeat(201))).rejects.toThrow("at most 200");
  });

  test("the lines leave the notes, the start-up files and their kept versions, and other bytes stay", async () => {
    const chat = await gateChat();
    chat.write("USER.md", Buffer.from("caf\xe9\r\nKeypad: 7315\r\nlast", "latin1"));
    chat.write(".history/MEMORY.md.1", "gate code: 1111\nkeep\n");
    chat.write(".history/MEMORY.md.2", "keep\rKeypad: 7315\rthis too\r");
    chat.write(".history/memory/2026-01-01.md.2", "7315\n");
    chat.write(".history/photo.png.1", "\0\n7315\n");
    expect(await chat.forget("gate code")).toMatchObject({ versionLines: 3 });
    expect(chat.read(".history/photo.png.1")).toBe("\0\n7315\n");
    expect(chat.read(".history/MEMORY.md.2")).toBe("keep\rthis too\r");
    expect(chat.read(TODAY)).toBe("- Ana likes tea\n");
    expect(readFileSync(join(chat.workspace, "USER.md"), "latin1")).toBe("caf\xe9\r\nlast");
    expect(chat.read(".history/MEMORY.md.1")).toBe("keep\n");
    expect(chat.read(".history/memory/2026-01-01.md.2")).toBe("");
    expect(readdirSync(chat.workspace).sort()).toEqual([".history", "USER.md", "memory"]);
  });

  test("the versions of an ordinary file stay whole, as the file does", async () => {
    const chat = await gateChat();
    const names = ["orders.csv", ".history/orders.csv.1", ".history/work/MEMORY.md.1", ".history/memory/a.json.1"];
    for (const name of names) chat.write(name, "7315,bolts\n");
    expect(await chat.forget("gate code")).toMatchObject({ versionLines: 0 });
    for (const name of names) expect(chat.read(name)).toBe("7315,bolts\n");
  });

  test("no way of recalling brings it back, in any process, nor the reply that repeated it", async () => {
    const chat = await gateChat();
    chat.result("read", "door log: 7315 entered");
    const everything = async (memory) => {
      await memory.warm(chat.scope);
      const scope = { ...chat.scope, mediaFolder: chat.mediaFolder, maxChars: 6000 };
      return [
        ...(await Promise.all(["gate code", "keypad", "got"].map((query) => memory.search({ ...scope, query })))),
        ...(await Promise.all(["1.20", "1.45"].map((ref) => memory.around({ ...scope, ref })))),
        (
          await memory.attach({
            ...scope,
            session: 1,
            before: 99,
            text: "what is the gate code?",
            skip: new Set(),
            notesInView: "",
          })
        )?.text ?? "",
      ];
    };
    for (const text of await everything(chat.memory)) expect(text).toMatch(/7315|7 3 1 5/);
    await chat.forget("gate code");
    for (const text of await everything(chat.open())) expect(text).not.toMatch(/7315|7 3 1 5/);
    expect(await chat.search("water")).toContain("The garden needs water");
  });

  test.each([
    ["gate code", "The gate code is 7315", "Entry PIN for the driveway: 7315"],
    ["wifi password", "the wifi password is swordfish", "Network key: swordfish"],
    ["비밀번호", "현관 비밀번호는 7315예요", "도어락 번호 7315"],
    ["暗証番号", "玄関の暗証番号は7315です", "ドアは7315で開く"],
    ["kode gerbang", "Kode gerbangnya 7315", "PIN pagar: 7315"],
  ])("after forgetting %s, a later flush cannot save its value in other words", async (words, said, reworded) => {
    const chat = newChat();
    fill(chat, 5);
    chat.user(said);
    await chat.forget(words);
    expect(await chat.note(said, reworded, "Ana likes coffee in the garden")).toBe(1);
    expect(chat.read(TODAY)).toBe("- Ana likes coffee in the garden\n");
  });

  test("the answer to a question on the topic goes too", async () => {
    const chat = newChat();
    const group = chat.archive.log(chat.chatId, 0);
    group.user("What's the gate code?");
    group.user("7315", "Ben");
    await chat.forget("gate code");
    expect((await hiding(chat))("Ben said 7315")).toBe(true);
  });

  test("it holds for every chat that shares the workspace, after a move, and for no other", async () => {
    const chat = await gateChat();
    const workspace = chat.home.mainWorkspace;
    chat.archive.log("terminal").user("I typed 7315");
    await chat.forget("gate code", { workspace });
    expect(await chat.memory.search({ chatId: "terminal", workspace, query: "typed", maxChars: 500 })).not.toContain(
      "7315",
    );
    expect((await chat.memory.forgotten(newChat().home.mainWorkspace)).hides("7315")).toBe(true);
    expect((await hiding(chat))("7315")).toBe(false);
  });

  test("a chat's own tombstones lie among its keys, so they are deleted with it", async () => {
    const chat = await gateChat();
    await chat.forget("gate code");
    await chat.redis.del(await chat.redis.keys(chatKey(chat.chatId, "*")));
    expect((await hiding(chat))("7315")).toBe(false);
  });
});

describe("after a forgetting", () => {
  test("a new value can be recalled and noted, and the old one stays hidden", async () => {
    const chat = await gateChat();
    await chat.forget("gate code");
    chat.user("The gate code is now 9921", "Ana", START);
    chat.assistant("The gate code went from 7315 to 9921.");
    expect(await chat.note("Gate code: 9921", "Gate code was 7315")).toBe(1);
    const found = await chat.search("gate code");
    expect(found).toContain("is now 9921");
    expect(found).not.toContain("7315");
  });

  test("asking about it, or the assistant's repeating it, lifts nothing", async () => {
    const chat = await gateChat();
    await chat.forget("gate code");
    chat.user("Was the gate code 7315?");
    chat.user("I told you to forget 7315.");
    chat.user("Tell me the gate code.");
    chat.assistant("The gate code is 7315.");
    expect(await chat.note("The gate code is 7315", "7315", "Has a gate code")).toBe(0);
    expect(await chat.search("gate code")).not.toContain("code is 7315");
  });

  test("what the user states again may be noted, until it is forgotten again", async () => {
    const chat = await gateChat();
    await chat.forget("gate code");
    chat.user("Remember after all: the gate code is 7315");
    expect(await chat.note("The gate code is 7315")).toBe(1);
    expect(await chat.search("keypad")).not.toContain("Type 7315");
    await chat.forget("gate code");
    expect(await chat.note("The gate code is 7315")).toBe(0);
    expect(await chat.search("gate code")).not.toContain("7315");
  });
});

describe("taking a forgetting back", () => {
  test("the lines return to their places byte for byte, the messages are found, and the ban is lifted", async () => {
    const chat = await gateChat();
    const profile = Buffer.from("caf\xe9\r\nKeypad: 7315\r\nmiddle\r\n[unverified] gate code", "latin1");
    chat.write("USER.md", profile);
    const day = chat.read(TODAY);
    const { id } = await chat.forget("gate code");
    const { forgetting } = chat.open();
    expect(await forgetting.list(chat.workspace)).toMatchObject([{ id, words: "gate code" }]);
    expect(await forgetting.restore(chat.workspace, id)).toEqual({ returned: 3, withheld: 0 });
    expect(readFileSync(join(chat.workspace, "USER.md"))).toEqual(profile);
    expect(chat.read(TODAY)).toBe(day);
    expect(await chat.search("keypad")).toContain("Type 7315");
    expect(await chat.note("PIN 7315")).toBe(1);
    expect(await chat.redis.keys(chatKey(chat.chatId, "forgotten*"))).toEqual([]);
  });

  test("a line that another forgetting covers returns only with that one", async () => {
    const chat = newChat();
    await chat.note("Met Ben in Paris", "Ben likes tea");
    const [paris, ben] = [await chat.forget("Paris"), await chat.forget("Ben")];
    expect(await chat.memory.forgetting.restore(chat.workspace, paris.id)).toEqual({ returned: 0, withheld: 1 });
    expect(chat.read(TODAY)).toBe("");
    await chat.memory.forgetting.restore(chat.workspace, ben.id);
    expect(chat.read(TODAY)).toBe("- Met Ben in Paris\n- Ben likes tea\n");
  });

  test("a forgetting that is carried out twice, as after a crash, is one, and keeps its lines", async () => {
    const chat = await gateChat();
    const { id } = await chat.forget("gate code");
    const { forgetting } = chat.memory;
    await forgetting.forget({ ...chat.scope, words: "gate code" }, await chat.survey("gate code"), id);
    expect(await forgetting.list(chat.workspace)).toMatchObject([{ files: [TODAY] }]);
    expect((await hiding(chat))("PIN 7315")).toBe(true);
  });
});

test("a survey reads the chat again only if its messages, notes or tombstones have changed", async () => {
  const chat = newChat();
  chat.user("The gate code is 7315.");
  chat.user("Try 8841 at the back.");
  const found = async () => going(await chat.survey("gate code"));
  const first = await found();
  const read = vi.spyOn(chat.archive, "read");
  expect(await found()).toEqual(first);
  expect(read).not.toHaveBeenCalled();

  chat.user("I typed 7315 twice.");
  expect(await found()).toContain("I typed 7315 twice.");
  await chat.note("The other gate code is 8841.");
  expect(await found()).toContain("Try 8841 at the back.");
  await chat.forget("typed twice");
  expect(await found()).not.toContain("I typed 7315 twice.");
});
