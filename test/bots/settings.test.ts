import { expect, test } from "vitest";
import { settingsOfGroup } from "../../bots/port/groups.js";
import { channels } from "../../src/config/channels.js";
import { checkSettings } from "../../src/ops/settings/check.js";

const problem = (settings) => channels.safeParse(settings).error?.issues[0];

test("ids may be numbers or strings, and come out as strings", () => {
  const { telegram, discord } = channels.parse({
    telegram: { owners: [1000, " 1001 "], groups: [-1001234567890], apiRoot: "http://127.0.0.1:8081/" },
    discord: { owners: ["123456789012345678"] },
  });
  expect(telegram).toEqual({
    owners: ["1000", "1001"],
    allowFrom: [],
    names: [],
    groups: [{ id: "-1001234567890" }],
    apiRoot: "http://127.0.0.1:8081",
  });
  expect(discord).toMatchObject({ owners: ["123456789012345678"], apiRoot: "https://discord.com/api" });
});

test("an id too long for a number, a username and a fraction are each refused with the reason", () => {
  expect(problem({ discord: { owners: [2 ** 60] } })).toMatchObject({
    path: ["discord", "owners", 0],
    message: expect.stringContaining("in quotes"),
  });
  expect(problem({ telegram: { allowFrom: ["@anna"] } }).message).toContain("username can pass to someone else");
  expect(problem({ telegram: { groups: [1.5] } }).message).toContain("numeric id");
  expect(problem({ telegram: { apiRoot: "api.telegram.org" } }).message).toContain("http");
});

test("a group may have settings, which its channels and threads inherit unless they have their own", () => {
  const listed = ["1", { id: 2, requireMention: false, memberTools: true }, { id: "3", requireMention: true }];
  const { groups } = channels.parse({ discord: { groups: listed } }).discord;
  expect(settingsOfGroup(groups, ["1"])).toEqual({ requireMention: true, memberTools: false });
  expect(settingsOfGroup(groups, ["9", "1", "2"])).toEqual({ requireMention: false, memberTools: true });
  expect(settingsOfGroup(groups, ["3", "2"])).toEqual({ requireMention: true, memberTools: true });
});

test.each([
  [{ id: -1, requireMentions: false }, "groups[0].requireMentions: is not a setting. Did you mean requireMention?"],
  [{ requireMention: false }, "groups[0].id: must be"],
  [{ id: "@team" }, "groups[0].id: must be a numeric id"],
  ["@team", "groups[0]: must be a numeric id"],
])("the group %j is refused with the reason", (group, reason) => {
  expect(checkSettings({ channels: { telegram: { groups: [group] } } }).problems).toEqual([
    expect.stringContaining(reason),
  ]);
});
