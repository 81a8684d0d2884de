import { z } from "zod";
import { SetupError } from "../../../common/errors.js";
import { clip, oneLine } from "../../../common/text.js";
import { withDeadline } from "../../../common/wait.js";
import type { Environment } from "../../config/schema.js";
import type { ToolSettings } from "../../config/tools.js";
import { defineTool, says, type Tool } from "../core/port.js";
import { asUntrusted, readBody } from "../core/untrusted.js";

const MAX_RESULTS = 8;
const TIMEOUT_MS = 15_000;

const text = z.string().catch("");
const results = z.array(z.object({ title: text, url: text, content: text, description: text }));
type Results = z.output<typeof results>;

type Service = {
  base: string;
  path: string;
  parameters: Record<string, string>;
  headers?: Record<string, string>;
  answer: z.ZodType<Results>;
  /** What to check when it turns a request down. */
  hint: string;
};

function serviceOf({ provider, url, apiKey }: ToolSettings["web"]["search"], env: Environment): Service | undefined {
  if (provider === "searxng") {
    if (!url) throw new SetupError("tools.web.search.url must be set to the address of your SearXNG.");
    return {
      base: url,
      path: "search",
      parameters: { format: "json" },
      answer: z.object({ results }).transform((answer) => answer.results),
      hint: "SearXNG needs json among its search.formats, and its limiter must let besom in.",
    };
  }
  if (provider === "brave") {
    const key = (apiKey ?? env.BRAVE_API_KEY)?.trim();
    if (!key || /[^!-~]/.test(key))
      throw new SetupError("Brave search needs a key in tools.web.search.apiKey or BRAVE_API_KEY.");
    return {
      base: url ?? "https://api.search.brave.com",
      path: "res/v1/web/search",
      parameters: { count: String(MAX_RESULTS), text_decorations: "false" },
      headers: { "x-subscription-token": key },
      answer: z.object({ web: z.object({ results }).optional() }).transform((answer) => answer.web?.results ?? []),
      hint: "Brave's key may be wrong, or its quota used up.",
    };
  }
  if (url || apiKey) throw new SetupError('tools.web.search.provider must be set to "searxng" or "brave".');
  return undefined;
}

async function ask(service: Service, query: string, signal: AbortSignal): Promise<Results> {
  const { base, path, parameters } = service;
  const url = new URL(base);
  const login = decodeURIComponent(`${url.username}:${url.password}`);
  const basic = url.username ? { authorization: `Basic ${Buffer.from(login).toString("base64")}` } : undefined;
  url.username = "";
  url.password = "";
  url.pathname = `${url.pathname.replace(/\/$/, "").replace(`/${path}`, "")}/${path}`;
  for (const [name, value] of Object.entries({ ...parameters, q: query })) url.searchParams.set(name, value);
  const headers = { accept: "application/json", ...basic, ...service.headers };
  // A redirect would take the key along.
  const response = await fetch(url, { headers, signal, redirect: "error" });
  const body = await readBody(response.body);
  if (!response.ok) throw new Error(`The search service answered with HTTP ${response.status}. ${service.hint}`);
  try {
    return service.answer.parse(JSON.parse(body.toString()));
  } catch {
    throw new Error("The answer is not a list of results. Check tools.web.search.url.");
  }
}

const describe = ({ title, url, content, description }: Results[number]): string =>
  [clip(oneLine(title), 200), oneLine(url), clip(oneLine(content || description), 400)].join("\n").trim();

/** Undefined unless a service is configured. */
export function webSearchTool(settings: ToolSettings["web"]["search"], env: Environment): Tool | undefined {
  const service = settings.enabled ? serviceOf(settings, env) : undefined;
  if (!service) return undefined;
  return defineTool({
    name: "web_search",
    description: "Search the web. Gives titles, addresses and snippets.",
    input: z.object({ query: z.string() }),
    needs: "member",
    repeatable: true,
    prepare: ({ query }, { signal }) => ({
      progress: "Searching the web",
      run: () =>
        asUntrusted("web search", signal, async () => {
          const deadline = { what: "The search", ms: TIMEOUT_MS, signal };
          const found = await withDeadline(deadline, (limited) => ask(service, query, limited));
          const shown = found.slice(0, MAX_RESULTS).map(describe);
          if (found.length > MAX_RESULTS) shown.push(`[The best ${MAX_RESULTS}. For others, narrow the query.]`);
          return says(shown.join("\n\n") || "No results.");
        }),
    }),
  });
}
