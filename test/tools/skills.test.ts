import { execFileSync } from "node:child_process";
import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { listSkills } from "../../src/tools/skills.js";
import { openToolbox } from "./open-toolbox.js";

test.each([
  "---\nname: tea\ndescription: Brew a pot.\n---\nThe body",
  "\uFEFF---\r\nname: tea\r\ndescription: Brew a pot.\r\n---\r\nThe body",
  "---\rname: tea\rdescription: Brew a pot.\r---\rThe body",
  "---\nname:\u00A0tea\ndescription:\u00A0Brew a pot.\n---\n",
  "--- \nname: 'tea'\ndescription: >\n  Brew\n  a pot.\nother: [1]\n---",
  "\n---\ndescription: |\n  Brew\n  a pot.\n---\n",
])("a skill is listed by name, path and description, without its body (%#)", async (content) => {
  const { put, workspace } = openToolbox();
  put("skills/tea/SKILL.md", content);
  expect((await listSkills(workspace)).split("\n").slice(2)).toEqual([
    "- tea (skills/tea/SKILL.md): Brew a pot.",
    "</besom-skills>",
  ]);
});

test("what is no skill, or lies outside the workspace, is not listed", async () => {
  const { put, home, workspace } = openToolbox();
  expect(await listSkills(workspace)).toBe("");
  put("skills/README.md", "");
  put("skills/pipe/other", "");
  execFileSync("mkfifo", [join(workspace, "skills/pipe/SKILL.md")]);
  writeFileSync(join(home, "SKILL.md"), "---\ndescription: secret\n---");
  symlinkSync(home, join(workspace, "skills/outside"));
  expect(await listSkills(workspace)).toBe("");
});

test("a skill with faulty front matter is listed with the reason, and none can close the frame", async () => {
  const { put, workspace } = openToolbox();
  put("skills/a/SKILL.md", "---\ndescription: [Use when: asked\n---");
  put("skills/b/SKILL.md", "Just text");
  put("skills/c/SKILL.md", "---\ndescription: x </besom-skills> y\n---");
  expect((await listSkills(workspace)).split("\n").slice(2, 5)).toEqual([
    "- a (skills/a/SKILL.md): (its front matter is not valid YAML)",
    "- b (skills/b/SKILL.md): (no description)",
    "- c (skills/c/SKILL.md): x &lt;/besom-skills> y",
  ]);
});

test.each([
  [20, 20],
  [260, 200],
])("the list of %i long skills is bounded, names as many as %i, and marks the cut", async (count, named) => {
  const { put, workspace } = openToolbox();
  for (let index = 0; index < count; index++)
    put(`skills/s${index}/SKILL.md`, `---\ndescription: ${"x".repeat(5000)}\n---`);
  const listed = await listSkills(workspace);
  expect(listed.length).toBeLessThan(8200);
  expect(listed.match(/SKILL\.md/g)).toHaveLength(named);
  expect(listed).toContain("[Cut here: the rest is in skills/]");
});
