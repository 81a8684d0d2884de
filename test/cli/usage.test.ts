import { expect, test } from "vitest";
import { createLedger } from "../../src/cli/wiring/base.js";
import { ADA, chatOf, seedChat } from "../support/seed.js";
import { openHome, useCommandLine } from "../support/verbs.js";

const besom = useCommandLine();

test("usage is broken down by day, chat and purpose, for the days and the chat that are asked for", async () => {
  const home = await openHome();
  await seedChat(home, chatOf("telegram-a", "Bees"), ["hi"]);
  await seedChat(home, chatOf("telegram-b", "Boats"), ["hi"]);
  const usage = { input: 100, cacheRead: 900, cacheWrite5m: 0, cacheWrite1h: 0, output: 50 };
  const book = (chatId, purpose, dollars, daysAgo) => {
    const at = Date.now() - daysAgo * 86_400_000;
    return createLedger(home).book({ chatId, session: 1, purpose, payer: ADA, model: "m", usage, dollars, at });
  };
  await Promise.all([
    book("telegram-a", "reply", 0.5, 0),
    book("telegram-b", "summary", 0.25, 2),
    book("telegram-a", "reply", 2, 20),
  ]);

  const [table, json, refused] = await Promise.all([
    besom(home.root, ["usage"]),
    besom(home.root, ["usage", "--days", "30d", "--chat", "bees", "--json"]),
    besom(home.root, ["usage", "--days", "0"]),
  ]);
  expect(table.out).toMatch(
    /\$0\.50 .* Bees\n\$0\.25 .* Boats\n.*summary\n.*\$0\.75 .* 90% +total in the last 7 days/s,
  );
  expect(JSON.parse(json.out)).toMatchObject({
    total: { dollars: 2.5 },
    byChat: [{ chatId: "telegram-a", title: "Bees" }],
  });
  expect([refused.code, refused.err]).toEqual([1, expect.stringMatching(/^besom: .* from 1 to 400\.\n$/)]);
});
