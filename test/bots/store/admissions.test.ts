import { afterAll, afterEach, beforeAll, expect, test, vi } from "vitest";
import { LIMITS } from "../../../bots/port/limits.js";
import { AdmissionStore } from "../../../bots/store/admissions.js";
import { startRedis } from "../../support/redis.js";

let server;
let admissions;
beforeAll(async () => {
  server = await startRedis();
  admissions = new AdmissionStore(server.redis);
});
afterEach(() => {
  vi.useRealTimers();
  return server.redis.flushall();
});
afterAll(() => server.close());

const access = { owners: ["1"], allowFrom: ["2"], groups: [{ id: "-1" }] };
const user = (id) => ({ id: `telegram:${id}`, kind: "user", name: "Anna" });
const roleOf = (id, groupIds?) =>
  admissions.roleOf(user(id), { platform: "telegram", kind: groupIds ? "group" : "private", groupIds }, access);

test("a code works once, however it is typed, and its admission lasts until it is revoked", async () => {
  const { code } = await admissions.apply(user(5));
  expect(await admissions.apply(user(5))).toEqual({ kind: "known" });
  expect(await admissions.pending()).toMatchObject([{ ...user(5), code }]);
  expect(await roleOf(5)).toBeUndefined();

  expect(await admissions.approve(` ${code.slice(0, 4).toLowerCase()}-${code.slice(4)}\r\n`)).toMatchObject(user(5));
  expect(await admissions.approve(code)).toBeUndefined();
  expect(await admissions.admitted()).toMatchObject([user(5)]);
  expect(await roleOf(5)).toBe("guest");

  expect(await admissions.revoke("55")).toBeUndefined();
  expect(await admissions.revoke(" 5 ")).toMatchObject(user(5));
  expect(await roleOf(5)).toBeUndefined();
});

test("roles follow the lists, and nobody has one in an unlisted group", async () => {
  expect(await Promise.all([1, 2, 3].map((id) => roleOf(id)))).toEqual(["owner", "guest", undefined]);
  expect(await Promise.all([1, 2, 3].map((id) => roleOf(id, ["-9", "-1"])))).toEqual(["owner", "guest", "member"]);
  expect(await roleOf(1, ["-9"])).toBeUndefined();
});

test("only so many codes wait at once, and they expire", async () => {
  const outcomes = await Promise.all(Array.from({ length: 60 }, (_, id) => admissions.apply(user(id))));
  expect(outcomes.filter(({ kind }) => kind === "issued")).toHaveLength(LIMITS.pendingCodes);
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + LIMITS.codeHours * 3_600_000 + 1 });
  expect(await admissions.approve(outcomes[0].code)).toBeUndefined();
  expect(await admissions.apply(user(0))).toMatchObject({ kind: "issued" });
});
