// `setUpNetwork` changes its whole process, so each test runs a script in a process of its own.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { startProxy } from "../fakes/proxy.js";
import { serve } from "../tools/serve.js";

async function run(script: string, env = {}): Promise<string> {
  const setUp = `await (await import("./src/network/setup.ts")).setUpNetwork(${JSON.stringify(env)});`;
  const args = ["--import", "tsx", "--input-type=module", "-e", `${setUp}\n${script}\nprocess.exit();`];
  return (await promisify(execFile)(process.execPath, args, { env: {} })).stdout.trim();
}

test.each([false, true])(
  "fetch has no idle timeout for a caller with a signal; behind a proxy: %s",
  async (isProxied) => {
    const { port } = await serve((_, response) => response.end());
    const env = isProxied ? { HTTP_PROXY: (await startProxy()).address } : {};
    const url = `http://${isProxied ? "model.test" : "127.0.0.1"}:${port}/`;
    const script = `
    const { subscribe } = await import("node:diagnostics_channel");
    subscribe("undici:request:create", ({ request }) => console.log(request.headersTimeout, request.bodyTimeout));
    await fetch("${url}", { signal: new AbortController().signal });
    await fetch("${url}");`;
    expect(await run(script, env)).toBe("0 0\nundefined undefined");
  },
);

test("both model SDKs and Google's sign-in keep the proxy as the cause of their errors", async () => {
  const proxy = await startProxy("ann:hush");
  const script = `
    const { proxyProblem } = await import("./common/errors.ts");
    const options = { baseURL: "https://model.test", apiKey: "key", maxRetries: 0 };
    const report = (error) => console.log(proxyProblem(error));
    await new (await import("openai")).OpenAI(options).models.list().catch(report);
    await new (await import("@anthropic-ai/sdk")).Anthropic(options).models.list().catch(report);
    const { OAuth2Client } = await import("google-auth-library");
    await new OAuth2Client({ endpoints: { oauth2TokenUrl: "https://google.test" } }).getToken("code").catch(report);`;
  const problem = `the proxy at ${proxy.address} (HTTPS_PROXY) wants a user name and password: HTTP 407`;
  expect((await run(script, { HTTPS_PROXY: proxy.address })).split("\n")).toEqual(Array(3).fill(problem));
});

test("an upload and a Request object, as transcription and AWS's sign-in send them, arrive whole", async () => {
  const { port } = await serve((request, response) => request.pipe(response));
  const script = `
    const { OpenAI, toFile } = await import("openai");
    const client = new OpenAI({ baseURL: "http://voice.test:${port}", apiKey: "key" });
    console.log(await client.audio.transcriptions.create({ file: await toFile(Buffer.from("buzz"), "a.ogg"), model: "m" }));
    console.log(await (await fetch(new Request("http://sts.test:${port}", { method: "POST", body: "role" }))).text());`;
  expect(await run(script, { HTTP_PROXY: (await startProxy()).address })).toMatch(/filename="a.ogg".*buzz.*role$/s);
});

// Linux drops a SYN while the server's backlog is full, and the client repeats it a second later.
test.runIf(process.platform === "linux")("a slow first address is not given up for one that cannot work", async () => {
  const server = `
    const { parentPort, workerData } = require("node:worker_threads");
    const server = require("node:net").createServer().listen({ host: "127.0.0.1", port: 0, backlog: 1 }, () => {
      parentPort.postMessage(server.address().port);
      Atomics.wait(workerData, 0, 0);
    });`;
  const script = `
    const [{ Worker }, { connect }, { once }] = await Promise.all(["worker_threads", "net", "events"].map((name) => import(name)));
    const accepting = new Int32Array(new SharedArrayBuffer(4));
    const [port] = await once(new Worker(${JSON.stringify(server)}, { eval: true, execArgv: [], workerData: accepting }), "message");
    for (const _ of [1, 2]) await once(connect(port, "127.0.0.1"), "connect");
    const addresses = ["127.0.0.1", "127.0.0.2"].map((address) => ({ address, family: 4 }));
    const socket = connect({ port, host: "far.test", lookup: (_name, _options, done) => setImmediate(done, null, addresses) });
    await once(socket, "connectionAttempt");
    Atomics.store(accepting, 0, 1);
    Atomics.notify(accepting, 0);
    await once(socket, "connect");
    console.log(socket.remoteAddress);`;
  expect(await run(script)).toBe("127.0.0.1");
});
