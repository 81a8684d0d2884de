import { join } from "node:path";
import { expect, test } from "vitest";
import { logKey, stateKey } from "../../src/chat/store/keys.js";
import { watch } from "../ops/dashboard/setup.js";
import { tempFolder } from "../support/folder.js";
import { chatOf, seedChat } from "../support/seed.js";
import { openHome, useCommandLine } from "../support/verbs.js";

const besom = useCommandLine();
const [SOUND, DAMAGED] = ["telegram-561", "telegram-562"];
const DAMAGE = `The state of chat ${DAMAGED}`;

async function damagedHome(state = "{") {
  const home = await openHome();
  for (const id of [SOUND, DAMAGED]) await seedChat(home, chatOf(id), ["hello"]);
  await home.redis.set(stateKey(DAMAGED), state);
  return home;
}

test("lists name a chat whose state is damaged, and show the others", async () => {
  const home = await damagedHome();
  const { code, out, err } = await besom(home.root, ["sessions", "list", "--json"]);
  expect([code, JSON.parse(out).map(({ id }) => id)]).toEqual([0, [SOUND]]);
  expect(err).toContain(`Warning: ${DAMAGE}`);
  const { page } = await watch(home);
  expect((await page()).all("tbody tr")).toHaveLength(1);
  for (const path of ["", "/waiting"]) expect((await page(path)).text).toContain(DAMAGE);
});

test("a name that may mean the damaged chat is not taken for another", async () => {
  const { root } = await damagedHome();
  const refused = await besom(root, ["sessions", "delete", "56", "--yes"]);
  expect(refused).toMatchObject({ code: 1, err: expect.stringContaining(`besom: ${DAMAGE}`) });
  expect(await besom(root, ["sessions", "show", "561"])).toMatchObject({
    code: 0,
    out: expect.stringContaining("hello"),
  });
});

test.each(["{", '{"format":2}'])("a backup keeps a chat whose state is %s, names it, and restores", async (state) => {
  const [home, copy] = await Promise.all([damagedHome(state), openHome()]);
  const file = join(tempFolder(), "backup.tar.gz");
  const named = expect.stringContaining(DAMAGE);
  expect(await besom(home.root, ["backup", file])).toMatchObject({ code: 1, out: named });
  expect(await besom(copy.root, ["restore", file, "--yes"])).toMatchObject({ code: 0, out: named });
  expect(await copy.redis.get(stateKey(DAMAGED))).toBe(state);
  expect(await copy.redis.xlen(logKey(DAMAGED, 1))).toBe(1);
  expect(await copy.store.read(SOUND, 1, 1, 1)).toMatchObject([{ text: "hello" }]);
});
