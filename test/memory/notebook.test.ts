import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parseNote } from "../../src/memory/notes/note.js";
import { readNotes } from "../../src/memory/notes/note-files.js";
import { readOperations } from "../../src/memory/notes/operations.js";
import { START } from "./archive.js";
import { newChat, TODAY } from "./setup.js";

const OLD = "memory/2025-01-05.md";

async function replace(chat, words, successor, more = {}) {
  await chat.note(successor);
  return (await chat.memory.notebook.retire({ workspace: chat.workspace, words, successor, at: START, ...more })).kind;
}

/** The notes are numbered in the order of their text. */
async function propose(chat, answer) {
  const current = (await readNotes(chat.workspace)).filter(({ status, day }) => status === "current" && day);
  const listed = current.toSorted((a, b) => a.text.localeCompare(b.text));
  await chat.memory.notebook.apply(chat.workspace, readOperations(answer, listed, 500));
}

describe("replacing a note", () => {
  test.each(["The door code is 7315.", "- the door code is 7315", '"door code is 7315"', "7315", "code for the doors"])(
    "%s names it, and only its mark changes",
    async (words) => {
      const chat = newChat();
      const around = (mark) =>
        Buffer.from(`caf\xe9 \xa0\r\n- The door code is 7315.${mark}\r\n- Bus 73150 goes west`, "latin1");
      chat.write(OLD, around(""));
      for (let attempt = 0; attempt < 2; attempt++) await replace(chat, words, "The door code is 9921.");
      expect(readFileSync(join(chat.workspace, OLD))).toEqual(around(" [replaced 2026-03-02]"));
      expect(chat.read(TODAY)).toBe("- The door code is 9921.\n");
    },
  );

  test("words that name several notes, or none, retire nothing", async () => {
    const chat = newChat();
    const notes = "- Ana lives in Porto\n- Ben lives in Porto\n";
    chat.write(OLD, notes);
    expect([await replace(chat, "Porto", "Ana moved"), await replace(chat, "Faro", "Ana moved")]).toEqual([
      "ambiguous",
      "none",
    ]);
    expect(chat.read(OLD)).toBe(notes);
  });

  test("a few words do not retire a paragraph with all its other facts", async () => {
    const chat = newChat();
    chat.write(OLD, `Ana lives in Porto. ${"She is allergic to nuts, and her son is at school. ".repeat(4)}\n`);
    expect(await replace(chat, "lives in Porto", "Ana lives in Braga")).toBe("saysMore");
  });

  test("a fact can change back on the same day, in any script", async () => {
    const chat = newChat();
    await chat.note("사용자는 서울에 산다");
    await replace(chat, "서울", "사용자는 부산에 산다");
    await replace(chat, "부산에 산다", "사용자는 서울에 산다");
    const current = (await readNotes(chat.workspace)).filter(({ status }) => status === "current");
    expect(current.map(({ text }) => text)).toEqual(["사용자는 서울에 산다"]);
  });

  test("a line that a person wrote in the profile goes only on their word, and stays to be looked up", async () => {
    const chat = newChat();
    chat.write("USER.md", "# Ana\nLives in Porto\n");
    expect(await replace(chat, "Porto", "Lives in Braga")).toBe("handwritten");
    expect(chat.read("USER.md")).toBe("# Ana\nLives in Porto\n");
    expect(await replace(chat, "Porto", "Lives in Braga", { editable: ["USER.md"] })).toBe("retired");
    expect([chat.read("USER.md"), chat.read("MEMORY.md")]).toEqual([
      "# Ana\n",
      "- Lives in Braga [noted 2026-03-02]\n",
    ]);
    expect(chat.read(TODAY)).toContain("- Lives in Porto [replaced 2026-03-02]");
  });

  test("with untrusted text in view, a note replaces only one on its own subject", async () => {
    const chat = newChat();
    chat.write(OLD, "- The user is allergic to nuts\n- The user drinks coffee\n");
    expect(await replace(chat, "allergic", "The user drinks tea", { mustBeRelated: true })).toBe("unrelated");
    expect(await replace(chat, "coffee", "The user drinks tea", { mustBeRelated: true })).toBe("retired");
  });
});

describe("consolidation", () => {
  test("a promoted note can be demoted or replaced, and the person's lines and the earlier versions stay", async () => {
    const chat = newChat();
    chat.write("MEMORY.md", "Written by hand");
    chat.write(OLD, "- A lives in Porto\n- B likes jazz\n");
    await propose(chat, "PROMOTE 1, 2");
    expect(chat.read("MEMORY.md")).toBe(
      "Written by hand\n- A lives in Porto [noted 2025-01-05]\n- B likes jazz [noted 2025-01-05]\n",
    );
    await chat.note("C moved to Braga");
    await propose(chat, "- DEMOTE 2\n`RETIRE 1 BY 3`");
    expect(chat.read("MEMORY.md")).toBe("Written by hand\n- C moved to Braga [noted 2026-03-02]\n");
    expect(chat.read(OLD)).toBe("- A lives in Porto [replaced 2026-03-02]\n- B likes jazz\n");
    expect(chat.read(".history/MEMORY.md.1")).toBe("Written by hand");
  });

  test("a promoted line that a person has edited is theirs", async () => {
    const chat = newChat();
    chat.write(OLD, "- Allergic to nuts\n");
    await propose(chat, "PROMOTE 1");
    chat.write("MEMORY.md", "- Allergic to walnuts [noted 2025-01-05]\n");
    expect(await replace(chat, "walnuts", "No allergies")).toBe("handwritten");
  });

  test("of the same words under two headings, only the one that was meant is marked", async () => {
    const chat = newChat();
    const notes = (mark) => `## Ana\n-\u00a0Is vegan${mark}\n## Ben\n-\u00a0Is vegan\n`;
    chat.write(OLD, notes(""));
    expect(await replace(chat, "Is vegan", "Ana eats fish")).toBe("saysMore");
    const [by, ...others] = await readNotes(chat.workspace);
    const note = others.find(({ heading, standsAlone }) => heading === "Ana" && standsAlone);
    await chat.memory.notebook.apply(chat.workspace, readOperations("RETIRE 1 BY 2", [note, by], 0));
    expect(chat.read(OLD)).toBe(notes(" [replaced 2026-03-02]"));
  });

  test("a promotion that a crash cut short can still be replaced", async () => {
    const chat = newChat();
    chat.write(OLD, "- Lives in Porto\n");
    chat.write("MEMORY.md", "- Lives in Porto [noted 2025-01-05]\n");
    expect(await replace(chat, "Porto", "Lives in Braga")).toBe("retired");
    expect(chat.read("MEMORY.md")).toBe("- Lives in Braga [noted 2026-03-02]\n");
  });

  test("a merge takes the newer day, and the notes stay in their files", async () => {
    const chat = newChat();
    chat.write(OLD, "- The user has a dog named Rex\n");
    await chat.note("The user's dog Rex is 4");
    await propose(chat, "MERGE 1 2: The user's dog, named Rex, is 4");
    expect(chat.read(OLD)).toContain("Rex [replaced 2026-03-02]");
    expect(chat.read(TODAY)).toBe(
      "- The user's dog Rex is 4 [replaced 2026-03-02]\n- The user's dog, named Rex, is 4\n",
    );
  });

  test("a merged note is promoted by the number of either source", async () => {
    const chat = newChat();
    chat.write(OLD, "- Mina has a cat named Miso.\n- Mina's cat Miso is 3 years old.\n");
    await propose(chat, "MERGE 1 2: Mina has a cat named Miso, 3 years old.\nPROMOTE 1\nPROMOTE 2");
    expect(chat.read("MEMORY.md")).toBe("- Mina has a cat named Miso, 3 years old. [noted 2025-01-05]\n");
    expect(chat.read(OLD)).toContain("Miso, 3 years old. [in MEMORY.md]");
  });

  const texts = ["The user has a dog named Rex", "The user's dog Rex is 4", "Is vegan", "Rows", "Sings", "Paints"];
  const listed = texts.map((text, at) => parseNote(`memory/2025-01-0${at + 1}.md`, `- ${text}`));
  const NOTHING = { promote: [], demote: [], retire: [], merge: [] };

  test.each([
    ["there is nothing to do", "NO_REPLY"],
    ["a merge drops a number", "MERGE 1 2: The user's dog is named Rex"],
    ["a merge invents one", "MERGE 1 2: The user's dog, named Rex, is 4 or 5"],
    ["a merge says the opposite", "MERGE 1 2: The user's dog, named Rex, is not 4"],
    ["a merge drops a fact", "MERGE 1 3: The user has a dog named Rex"],
    ["an older note would retire a newer", "RETIRE 2 BY 1"],
    ["a note would be retired by none, or by itself", "RETIRE 3\nRETIRE 3 BY 3\nRETIRE 3 BY 99"],
    ["a note is not in the profile", "DEMOTE 1"],
  ])("nothing changes if %s", (_why, answer) => {
    expect(readOperations(answer, listed, 500)).toEqual(NOTHING);
  });

  test.each(["", "Sure, I sorted them.", "PROMOTE n", "PROMOTE 7", "RETIRE 1 2 3 4 5 BY 6"])(
    "%j is of no use",
    (answer) => {
      expect(readOperations(answer, listed, 500)).toBeUndefined();
    },
  );

  test.each(["1. PROMOTE 3\r\n2. PROMOTE 4\r\n", "PROMOTE #3 and #4", "**PROMOTE 3**: diet\n• Promote 4 (sport)"])(
    "%j is understood",
    (answer) => {
      expect(readOperations(answer, listed, 500).promote).toEqual(listed.slice(2, 4));
    },
  );

  test("promotions stop where the profile is full", () => {
    expect(readOperations("PROMOTE 3\nPROMOTE 4", listed, 20).promote).toEqual([listed[2]]);
  });
});

describe("marks", () => {
  test.each(["[in MEMORY.md]", "[retired 2020-01-01]", "[noted 2030-01-01]"])(
    "a new note cannot bring %s",
    async (mark) => {
      const chat = newChat();
      chat.write(OLD, "- Drives a Kia\n");
      expect(await replace(chat, "Kia", `Drives a Fiat ${mark}`)).toBe("retired");
      expect((await readNotes(chat.workspace))[0]).toMatchObject({ status: "current", day: "2026-03-02" });
    },
  );

  test("forgetting goes by a note's words and not by its mark, and a promoted note is restored to both files", async () => {
    const chat = newChat();
    chat.write(OLD, "- Allergic to nuts\n- Old flat [replaced 2025-02-02]\n");
    await propose(chat, "PROMOTE 1");
    const files = () => [chat.read(OLD), chat.read("MEMORY.md")];
    const before = files();
    for (const words of ["memory", "noted", "replaced"]) await chat.forget(words);
    expect(files()).toEqual(before);
    const { id } = await chat.forget("nuts");
    expect(files().join() + chat.read(".history/memory/2025-01-05.md.1")).not.toContain("nuts");
    await chat.memory.forgetting.restore(chat.workspace, id);
    expect(files()).toEqual(before);
  });
});
