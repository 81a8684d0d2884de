import { expect, test } from "vitest";
import { createModels } from "../../src/model/registry/models.js";
import { settingsSchema } from "../../src/ops/settings/schema.js";
import { sendJson, serve } from "../fakes/http.js";
import { silentLog } from "../support/log.js";
import { ask, failure, KEY, running } from "./support.js";

const APIS = ["anthropic-messages", "openai-completions"];

async function errorAt(api: string, baseUrl: string, { apiKey = KEY, send = fetch } = {}) {
  const providers = { mine: { api, baseUrl, apiKey, models: [{ id: "daily-7b", contextWindow: 32_000 }] } };
  const settings = settingsSchema.parse({ models: { providers } });
  const { name, message } = await failure(
    createModels({ settings, env: {}, log: silentLog, fetch: send })
      .get("mine/daily-7b")
      .then((model) => ask(model)),
  );
  return `${name}: ${message}`;
}

const refusing = (status: number, message: string, headers = {}) =>
  running(serve((_, response) => sendJson(response, status, { error: { message } }, headers)));

const JINJA = `\n------------\nWhile executing CallExpression at line 12, column 28 in source:\n...{{ raise_exception('Roles...\n    ^\nError: Jinja Exception: Conversation roles must alternate user/assistant`;

const REFUSALS: [status: number, said: string, expected: RegExp, headers?: object][] = [
  [400, "No connected db.", /^Account.*credential.*mine\.apiKey/],
  [400, "400: {'error': 'Invalid model name passed in model=daily-7b.'}", /^Account.*has no model daily-7b/],
  [404, "The model `daily-7b` does not exist", /^Account.*has no model daily-7b/],
  [404, "No endpoints found matching your data policy", /^Account.*"not found".*It said.*data policy/],
  [404, "The model `daily-7b` has been deprecated", /^Account.*has retired daily-7b/],
  [403, "Country, region, or territory not supported", /^Account.*It said: "Country/],
  [405, "Method Not Allowed", /^Account.*Check its address/],
  [400, "anthropic-workspace-id is required for this key", /^Account.*ANTHROPIC_WORKSPACE_ID/],
  [400, "Budget has been exceeded! Current cost: 10.1", /^Account.*spend limit/],
  [429, "Rate limit exceeded: free-models-per-day", /^Account.*today's quota/],
  [429, "Quota exceeded for metric: requests, limit: 0", /^Account.*no quota/],
  [429, "Limit reached on tokens per day (TPD)", /^RetryLater.*a daily quota is used up\.$/, { "retry-after": "400" }],
  [429, "Too many requests for daily-7b", /^RetryLater.*how fast besom may call it\.$/],
  [500, JINJA, /^Rejected.*It said: "Conversation roles must alternate user\/assistant"$/],
  [500, "model requires more system memory (9 GiB) than is available (4 GiB)", /^Account.*cannot run.*9 GiB/],
  [500, "Context size has been exceeded.", /^RetryLater.*no room/],
  [503, "Loading model", /^RetryLater.*still loading the model\.$/],
  [502, "upstream is restarting", /^RetryLater.*HTTP 502.*upstream is restarting/],
];

test.each(APIS)("over %s, an error names its real cause, and only what passes is waited for", async (api) => {
  for (const [status, said, expected, headers] of REFUSALS) {
    expect(await errorAt(api, (await refusing(status, said, headers)).url)).toMatch(expected);
  }
});

test.each([400, 429])("a subscription token that gets a bare %i is named, and not waited for", async (status) => {
  const { url } = await refusing(status, "Error");
  const error = await errorAt("anthropic-messages", url, { apiKey: "sk-ant-oat01-abcdef" });
  expect(error).toMatch(/^Account.*subscription token.*API key/);
});

test.each(APIS)("over %s, a web page is a wrong address, unless a gateway is down", async (api) => {
  for (const [status, expected] of [
    [200, /^Account.*a web page.*Check its address/],
    [404, /^Account.*a web page.*Check its address/],
    [502, /^RetryLater.*\(HTTP 502\)\.$/],
  ] as const) {
    const site = serve((_, response) => response.writeHead(status, { "content-type": "text/html" }).end("<p>Hi</p>"));
    expect(await errorAt(api, (await running(site)).url)).toMatch(expected);
  }
});

test.each(APIS)("over %s, TLS, DNS and a refused connection are told apart", async (api) => {
  const server = await refusing(500, "");
  expect(await errorAt(api, server.url.replace("http:", "https:"))).toMatch(/^Account.*does not speak TLS/);
  await server.close();
  expect(await errorAt(api, server.url)).toMatch(/^RetryLater.*the connection was refused\.$/);

  const failingWith = (code: string) => ({
    send: () => Promise.reject(new TypeError("fetch failed", { cause: Object.assign(new Error(code), { code }) })),
  });
  expect(await errorAt(api, server.url, failingWith("ENOTFOUND"))).toMatch(/^RetryLater.*DNS/);
  expect(await errorAt(api, server.url, failingWith("CERT_HAS_EXPIRED"))).toMatch(/^Account.*CERT_HAS_EXPIRED/);
});
