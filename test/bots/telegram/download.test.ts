import { buffer } from "node:stream/consumers";
import { setImmediate as nextTurn } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, onTestFinished, test } from "vitest";
import { createClient } from "../../../bots/telegram/client.js";
import { startTelegram } from "../../fakes/telegram.js";

test("a download is whole even if garbage is collected before it is read", async () => {
  const telegram = await startTelegram();
  onTestFinished(telegram.close);
  const { file_id } = telegram.file(Buffer.alloc(1_000_000));
  const body = await createClient(telegram.token, telegram.url).download(file_id, new AbortController().signal);
  setFlagsFromString("--expose-gc");
  for (let round = 0; round < 5; round++) await nextTurn(runInNewContext("gc")());
  expect((await buffer(body)).length).toBe(1_000_000);
});
