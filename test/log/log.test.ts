import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { createLog } from "../../src/log/logger.js";
import { redact, secretsOf } from "../../src/log/secrets.js";
import { startRedis } from "../support/redis.js";

const TOKEN = `123456789:${"Ab-_9".repeat(7)}`;

function open(secrets = [], env = {}) {
  const lines = [];
  return { log: createLog({ env, secrets, destination: { write: (line) => lines.push(line) } }), lines };
}

test("the level comes from BESOM_LOG_LEVEL, and an unknown one is refused", () => {
  expect(open().log.level).toBe("info");
  expect(open([], { BESOM_LOG_LEVEL: "WARN" }).log.level).toBe("warn");
  expect(() => open([], { BESOM_LOG_LEVEL: "loud" })).toThrow("BESOM_LOG_LEVEL");
});

test("a secret of any characters is hidden wherever it is put, and the line stays JSON", () => {
  const hides = fc.property(fc.string({ unit: "binary" }), fc.string(), (wide, ascii) => {
    const secret = `QQ${wide}${ascii}ZZ`;
    const { log, lines } = open([secret]);
    const err = new Error("outer", { cause: new AggregateError([new Error(`${secret} refused`)]) });
    const fields = { err, [secret]: [{ url: `/?q=${encodeURIComponent(secret)}`, json: JSON.stringify({ secret }) }] };
    log.child({ bound: secret }).info(fields, "with %s", secret);
    expect(lines[0]).not.toMatch(/QQ|ZZ/);
    expect(JSON.parse(lines[0]).err.cause.errors[0].message).toBe("[redacted] refused");
  });
  fc.assert(hides, { seed: 1, numRuns: 200 });
});

test.each([
  [`GET https://api.telegram.org/file/bot${TOKEN}/a.jpg`, "GET https://api.telegram.org/file/bot[redacted]/a.jpg"],
  [`token ${TOKEN}.`, "token [redacted]."],
  ["http://127.0.0.1:81/bot12:short/getMe", "http://127.0.0.1:81/bot[redacted]/getMe"],
  ["redis://:p@ss@cache:6379 is down", "redis://:[redacted]@cache:6379 is down"],
  ["rediss://word@cache", "rediss://[redacted]@cache"],
  ["https://ann:pw@proxy/a?api_key=k&q=1", "https://ann:[redacted]@proxy/a?api_key=[redacted]&q=1"],
  ["https://example.com:8080/@ann at 12:30", "https://example.com:8080/@ann at 12:30"],
])("without being told of it, %s becomes %s", (text, hidden) => {
  expect(redact(text, [])).toBe(hidden);
});

test("a secret that holds another is hidden whole", () => {
  expect(redact("abcdefgh-tail", ["abcdefgh", "abcdefgh-tail"])).toBe("[redacted]");
});

test("secrets are found by name and in URLs, and stand-ins and ordinary values are left", () => {
  const env = { ANTHROPIC_API_KEY: "key-one", REDIS_URL: "redis://:pass%2Fword@cache", HOME: "/home/someone" };
  const settings = {
    a: [{ botToken: "token-two", apiKey: "ollama", headers: { Authorization: "Bearer token-three" } }],
    b: null,
  };
  expect(secretsOf(env, settings)).toEqual(["key-one", "pass%2Fword", "pass/word", "token-two", "token-three"]);
});

test("a variable is secret also when its name goes on after the telling word", () => {
  expect(secretsOf({ AWS_BEARER_TOKEN_BEDROCK: "token-four", AWS_REGION: "eu-west-1" }, {})).toEqual(["token-four"]);
});

test("whatever a provider or an MCP server is handed is secret under any name, except for a path", () => {
  const headers = { "Helicone-Auth": "Bearer header-one", "X-Team": `team \${TEAM}` };
  const server = { env: { GITHUB_PAT: "value-two", ROOT: "/home/someone" }, args: ["--api-key=flag-three"] };
  const settings = { providers: { a: { apiKey: `\${LLAMA}`, headers } }, servers: { server } };
  expect(secretsOf({ LLAMA: "named-four", TEAM: "named-five" }, settings).sort()).toEqual([
    "flag-three",
    "header-one",
    "named-five",
    "named-four",
    "value-two",
  ]);
});

test("an error brings its cause, code and frames, but no request or command that hangs on it", async () => {
  const { redis, close } = await startRedis();
  onTestFinished(close);
  const { log, lines } = open();
  const payload = { text: "private words" };
  const inner = Object.assign(new Error("socket hang up"), { code: "ECONNRESET", body: payload });
  const err = Object.assign(new Error("send failed"), { payload, error: inner });
  inner.cause = err;

  log.error(err);
  log.child({ err }).error({ results: [{ reason: err }] });
  log.error({ err: { status: 400, payload } });
  log.error(await redis.call("NO-SUCH-COMMAND", payload.text).catch((error) => error));
  log.error({ err: await redis.expire("key", payload.text).catch((error) => error) });
  log.error({
    err: await Promise.resolve(payload.text)
      .then(JSON.parse)
      .catch((error) => error),
  });

  expect(lines).toHaveLength(6);
  expect(lines.join()).not.toContain("private");
  expect(JSON.parse(lines[0]).err).toMatchObject({
    message: "send failed",
    stack: expect.stringContaining("log.test.ts"),
    cause: { message: "socket hang up", code: "ECONNRESET" },
  });
});
