import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Redis } from "ioredis";
import { expect, test, vi } from "vitest";
import { runServer } from "../queue/servers.js";
import { gate } from "../support/script.js";
import { until } from "../support/until.js";
import { ANN, BOB, lastWords, useProcesses } from "./setup.js";

vi.setConfig({ testTimeout: 180_000 });
const start = useProcesses();

function contentsOf(folder) {
  const paths = readdirSync(folder, { recursive: true }).map((name) => join(folder, name));
  return paths.map((path) => [path, statSync(path).isFile() && readFileSync(path, "latin1")]);
}

test("no secret gets out when polling and a download fail, and logs name the chat but hold no text", async (context) => {
  const cluster = await start(context, [], { env: { BESOM_LOG_LEVEL: "debug" } });
  const { telegram, anthropic, folder, secrets } = cluster;
  const quoting = (method) => ({ error_code: 400, description: `Bad Request: /bot${telegram.token}/${method}` });
  const faults = {
    getUpdates: [{ hangUp: true }, quoting("getUpdates")],
    getFile: [{ hangUp: true }, quoting("getFile"), quoting("getFile")],
    sendMessage: [{ hangUp: true }],
  };
  telegram.fault = (method) => faults[method]?.shift() ?? (method === "download" && { hangUp: true });
  const answers = [{ status: 500, message: `bad key ${secrets[0]}` }];
  anthropic.respond = () => answers.pop() ?? "A private reply.";
  const { process } = await cluster.add("both");
  for (const user of [ANN, BOB]) {
    telegram.say(user, undefined, {
      caption: "private words",
      document: { ...telegram.file("x"), file_name: "a.txt" },
    });
  }
  for (const user of [ANN, BOB]) await cluster.sees(user, "A private reply.");
  await cluster.idle();

  const everywhere = JSON.stringify([process.output, contentsOf(folder), anthropic.requests.map(({ raw }) => raw)]);
  expect(everywhere).toContain("private words");
  for (const secret of secrets) expect(everywhere + JSON.stringify(telegram.messages)).not.toContain(secret);
  expect(process.output.join()).not.toMatch(/private (words|reply)/);
  expect(process.logged("model call failed").chat).toMatch(/^telegram-/);
});

test("data of a newer format is refused untouched, in the home and in Redis", async (context) => {
  const { home, redis, folder, nodes, add } = await start(context, []);
  writeFileSync(join(home.root, "format"), "3\r\n");
  const before = contentsOf(folder);
  await expect(add("both")).rejects.toThrow(/holds storage format 3.*Upgrade besom/);
  expect(contentsOf(folder)).toEqual(before);

  writeFileSync(join(home.root, "format"), "1\n");
  await redis.set("besom:format", 3);
  const marked = contentsOf(folder);
  await expect(nodes[0].start()).rejects.toThrow(/Redis holds storage format 3/);
  expect(await nodes[0].process.exited).toBe(1);
  expect(contentsOf(folder)).toEqual(marked);
});

test("bots and a worker go on across a Sentinel failover in the middle of a turn", async (context) => {
  const shared = ["repl-diskless-sync-delay 0", "appendonly yes"];
  const master = await runServer(shared);
  const replica = await runServer([...shared, `replicaof 127.0.0.1 ${master.port}`]);
  await until(() => replica.output.includes("sync: Finished with success"));
  const watching = [`sentinel monitor main 127.0.0.1 ${master.port} 1`, "sentinel down-after-milliseconds main 2000"];
  const sentinel = await runServer(watching, "--sentinel");
  const env = { REDIS_URL: `redis+sentinel://127.0.0.1:${sentinel.port}/main` };
  const { telegram, anthropic, sees } = await start(context, ["bots", "worker"], { env });

  const failed = gate();
  anthropic.respond = async (request) => {
    const [word] = lastWords(request).match(/before|across|during/);
    if (word === "across") await failed.opened;
    return `Heard ${word}.`;
  };
  telegram.say(ANN, "before");
  await sees(ANN, "Heard before.");
  telegram.say(ANN, "across");
  await until(() => anthropic.requests.length === 2 && sentinel.output.includes("+slave"));
  const admin = new Redis(master.port, "127.0.0.1");
  await until(async () => !(await admin.exists("besom:due:outbox-telegram")));
  await admin.set("mark", 1);
  await until(async () => (await admin.wait(1, 100)) === 1);
  admin.disconnect();

  master.kill();
  failed.open();
  telegram.say(ANN, "during");
  await until(() => sentinel.output.includes("+switch-master"));
  await sees(ANN, "Heard during.");
  expect(telegram.textsIn(ANN)).toEqual(["Heard before.", "Heard across.", "Heard during."]);
  expect(anthropic.requests.at(-1).body.messages).toHaveLength(5);
});
