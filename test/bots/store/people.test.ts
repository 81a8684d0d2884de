import { afterAll, beforeAll, expect, test } from "vitest";
import { PeopleStore } from "../../../bots/store/people.js";
import { startRedis } from "../../support/redis.js";

let server;
beforeAll(async () => {
  server = await startRedis();
});
afterAll(() => server.close());

test("a name, a part of one or a username finds those who were seen in that group, and nobody else", async () => {
  const people = new PeopleStore(server.redis);
  const group = { id: "g", platform: "telegram", kind: "group" };
  await people.add(group, [
    { id: "1", name: "Ann Lee", username: "lee" },
    { id: "2", name: "Ann Kim" },
    { id: "3", name: "Lee" },
    { id: undefined, name: "Anonymous admin" },
  ]);
  await people.add(group, [{ id: "2", name: "Annie" }]);
  const ids = async (typed, chatId = "g") => (await people.named(chatId, typed)).map(({ id }) => id.at(-1)).sort();

  expect(await people.named("g", " ann  KIM")).toEqual([{ id: "telegram:2", name: "Annie" }]);
  expect(await ids("Ann")).toEqual(["1", "2"]);
  expect(await ids("@Lee")).toEqual(["1"]);
  expect(await ids("Lee")).toEqual(["1", "3"]);
  expect(await ids("telegram:3")).toEqual(["3"]);
  for (const typed of ["An", "", "@everyone", "Anonymous admin"]) expect(await ids(typed)).toEqual([]);
  expect(await ids("Ann", "other")).toEqual([]);
});
