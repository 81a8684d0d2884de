import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { readdirSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { serve } from "../fakes/http.js";
import { tempFolder } from "../support/folder.js";
import { until } from "../support/until.js";
import { smallTail, startWorld } from "../support/world.js";

test("once besom has stopped, no search process and no download is left to write to its home", async () => {
  const started = [];
  const onStart = ({ process }) => started.push(process);
  subscribe("child_process", onStart);
  onTestFinished(() => void unsubscribe("child_process", onStart));
  const hub = await serve((_, response) => response.write("{"));
  onTestFinished(hub.close);
  const models = tempFolder();
  const env = { HF_HUB_OFFLINE: "0", HF_ENDPOINT: hub.url, BESOM_MODELS: models };
  const world = await startWorld({ ...smallTail(), env });
  const searching = () => started.filter(({ spawnargs }) => spawnargs.join().includes("engine-main"));

  await world.fill(4);
  await world.compact();
  await until(() => searching().length && readdirSync(models).length);
  await world.restart(() => {
    expect(searching().map(({ signalCode }) => signalCode)).toEqual(["SIGKILL"]);
    expect(readdirSync(models)).toEqual([]);
  });
  expect(world.log.lines.filter(({ level, msg }) => level >= 40 && /index|embedding/.test(msg))).toEqual([]);
});
