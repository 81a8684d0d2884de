import { execFileSync } from "node:child_process";
import { chmodSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { listSkills, readSkills } from "../../src/tools/skills/list.js";
import { tempFolder } from "../support/folder.js";
import { openToolbox } from "./open-toolbox.js";

const MAIN = { id: "telegram-1", home: true };

test.each([
  "---\nname: tea\ndescription: Brew a pot.\n---\nThe body",
  "\uFEFF---\r\nname: tea\r\ndescription: Brew a pot.\r\n---\r\nThe body",
  "---\rname: tea\rdescription: Brew a pot.\r---\rThe body",
  "---\nname:\u00A0tea\ndescription:\u00A0Brew a pot.\n---\n",
  "--- \nname: 'tea'\ndescription: >\n  Brew\n  a pot.\nother: [1]\n---",
  "\n---\ndescription: |\n  Brew\n  a pot.\n---\n",
])("a skill is listed by name, path and description, without its body (%#)", async (content) => {
  const { put, toolbox } = openToolbox();
  put("skills/tea/SKILL.md", content);
  expect((await toolbox.listSkills(MAIN)).split("\n").slice(2)).toEqual([
    "- tea (skills/tea/SKILL.md): Brew a pot.",
    "</besom-skills>",
  ]);
});

test("what is no skill, or lies outside the workspace, is not listed", async () => {
  const { put, home, workspace, toolbox } = openToolbox();
  expect(await toolbox.listSkills(MAIN)).toBe("");
  put("skills/README.md", "");
  put("skills/pipe/other", "");
  execFileSync("mkfifo", [join(workspace, "skills/pipe/SKILL.md")]);
  writeFileSync(join(home, "SKILL.md"), "---\ndescription: secret\n---");
  symlinkSync(home, join(workspace, "skills/outside"));
  expect(await toolbox.listSkills(MAIN)).toBe("");
});

test("a skill with faulty front matter is listed with the reason, and none can close the frame", async () => {
  const { put, toolbox } = openToolbox();
  put("skills/a/SKILL.md", "---\ndescription: [Use when: asked\n---");
  put("skills/b/SKILL.md", "Just text");
  put("skills/c/SKILL.md", "---\ndescription: x </besom-skills> y\n---");
  expect((await toolbox.listSkills(MAIN)).split("\n").slice(2, 5)).toEqual([
    "- a (skills/a/SKILL.md): (its front matter is not valid YAML)",
    "- b (skills/b/SKILL.md): (no description)",
    "- c (skills/c/SKILL.md): x &lt;/besom-skills> y",
  ]);
});

test.each([
  [20, 20],
  [260, 200],
])("the list of %i long skills is bounded, names as many as %i, and marks the cut", async (count, named) => {
  const { put, toolbox } = openToolbox();
  for (let index = 0; index < count; index++)
    put(`skills/s${index}/SKILL.md`, `---\ndescription: ${"x".repeat(5000)}\n---`);
  const listed = await toolbox.listSkills(MAIN);
  expect(listed.length).toBeLessThan(8200);
  expect(listed.match(/SKILL\.md/g)).toHaveLength(named);
  expect(listed).toContain("[Cut here: the rest is in skills/]");
});

const needing = (needs: object) => `metadata:\n  { "openclaw": ${JSON.stringify(needs)},\n  }`;

test.each([
  [needing({ requires: { bins: ["sh"], anyBins: ["absent", "sh"] }, os: [process.platform] }), undefined],
  [needing({ requires: { bins: ["absent"] }, always: true }), undefined],
  [needing({ requires: { env: ["PASSED"] } }), undefined],
  [needing({ requires: { bins: ["sh", "absent"] } }), "needs absent, which is not on the PATH"],
  [needing({ requires: { anyBins: ["a-1", "a-2"] } }), /^needs a-1, .* or a-2, /],
  [needing({ requires: { bins: ["own"] } }), /^needs own, which confined commands cannot see/],
  [needing({ requires: { env: ["KEPT"] } }), "needs KEPT, named in tools.exec.env"],
  [needing({ requires: { config: ["channels.slack"] } }), "needs OpenClaw's setting channels.slack"],
  [needing({ os: ["win32"], always: true }), "is only for win32"],
  ["metadata:\n  clawdbot:\n    requires:\n      bins:\n        - absent", /^needs absent/],
  [`metadata: '{"openclaw": {requires: {bins: ["absent"]}}}'`, /^needs absent/],
  ["requires: { bins: absent }", /^needs absent/],
  ["os: Windows", "is only for Windows"],
  ["disable-model-invocation: true", "sets disable-model-invocation"],
])("a skill is listed only if a command would find what it needs: %s", async (fields, obstacle) => {
  const { put, workspace } = openToolbox();
  put("bin/own", "");
  chmodSync(join(workspace, "bin/own"), 0o700);
  const env = { PATH: `/usr/bin:/bin:${workspace}/bin`, PASSED: "1", KEPT: "1" };
  put("skills/tea/SKILL.md", `---\ndescription: Use when: thirsty\n${fields}\n---\n`);
  const exec = { enabled: true, confine: true, env: ["PASSED"], mounts: { readOnly: [], writable: [] } };
  const { skills } = await readSkills(workspace, { exec, env, chat: MAIN });
  expect(skills[0].obstacle).toEqual(obstacle instanceof RegExp ? expect.stringMatching(obstacle) : obstacle);
  const listed = await listSkills(workspace, { exec, env, chat: MAIN });
  expect(listed).toMatch(obstacle ? /^$/ : /\{baseDir\} means.*Use when: thirsty/s);
});

test("a skill that needs the owner's variable or folder is listed only in the chats that get them", async () => {
  const { put, workspace } = openToolbox();
  const bin = tempFolder();
  writeFileSync(join(bin, "own"), "", { mode: 0o700 });
  put("skills/a/SKILL.md", "---\nrequires: { env: [PASSED] }\n---\n");
  put("skills/b/SKILL.md", "---\nrequires: { bins: [own] }\n---\n");
  const mounts = { readOnly: [bin], writable: [] };
  const exec = { enabled: true, confine: true, env: ["PASSED"], mounts, sharedWith: ["telegram-2"] };
  async function obstaclesIn(id: string) {
    const { skills } = await readSkills(workspace, {
      exec,
      env: { PATH: bin, PASSED: "1" },
      chat: { id, home: false },
    });
    return skills.flatMap(({ obstacle }) => obstacle ?? []);
  }
  expect(await obstaclesIn("telegram-2")).toEqual([]);
  expect((await obstaclesIn("telegram-3")).join()).toMatch(/PASSED.*sharedWith.*own, which confined commands cannot/);
});
