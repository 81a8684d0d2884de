import { lookup } from "node:dns/promises";
import { z } from "zod";
import { withDeadline } from "../../../queue/wait.js";
import { expectJob, inSubprocess } from "../../common/subprocess.js";
import type { ToolSettings } from "../../config/tools.js";
import { clip } from "../../context/text.js";
import type { Proxies } from "../../network/proxies.js";
import { isBinary } from "../../workspace/open.js";
import { mediaParts } from "../media.js";
import { fromOutside } from "../outside.js";
import { defineTool, says, type Tool, type ToolContext, type ToolOutcome } from "../port.js";
import type { download } from "./download.js";
import type extract from "./extract.js";
import type { Resolver } from "./guard.js";

type Page = Awaited<ReturnType<typeof download>>;

const EXTRACT = new URL("./extract.js", import.meta.url);

const sourceOf = (url: URL): string => `web page ${clip(url.href, 300)}`;

function parseUrl(typed: string): URL {
  const text = typed.trim();
  const whole = /^[a-z][a-z\d+.-]*:(?!\d)/i.test(text) ? text : `https://${text}`;
  if (!URL.canParse(whole)) throw new Error("That is not a web address.");
  return new URL(whole);
}

async function readable({ url, contentType, body }: Page, full: boolean, context: ToolContext): Promise<ToolOutcome> {
  const { signal } = context;
  const source = sourceOf(url);
  const parts = await mediaParts(body, context);
  if (parts) return { parts, source };
  const { decodeBuffer } = await import("encoding-sniffer");
  const charset = /charset="?([\w.:-]+)/i.exec(contentType)?.[1];
  const text = decodeBuffer(body, { transportLayerEncodingLabel: charset, defaultEncoding: "utf-8" });
  if (isBinary(text.slice(0, 1024))) throw new Error("It is a binary file. Only text, pictures and PDFs can be read.");
  if (!/html/i.test(contentType)) return says(text.trim() ? text : "The page is empty.", { source });
  const page = { html: text, url: url.href, full };
  return says(await inSubprocess<typeof extract>(EXTRACT, page, { what: "Reading the page", signal }), { source });
}

export const createWebFetch = (
  { timeout, allowPrivate, trustProxy }: ToolSettings["web"]["fetch"],
  proxies: Proxies | undefined,
  resolve: Resolver = (hostname) => lookup(hostname, { all: true }),
): Tool =>
  defineTool({
    name: "web_fetch",
    description: "Get a public web page's readable text, or a picture or PDF.",
    input: z.object({ url: z.string(), full: z.boolean().optional() }),
    needs: "member",
    repeatable: true,
    prepare(input, context) {
      const url = parseUrl(input.url);
      const { signal } = context;
      return {
        progress: `Fetching ${url.hostname}`,
        run: () =>
          fromOutside(sourceOf(url), signal, async () => {
            expectJob(EXTRACT);
            const { download } = await import("./download.js");
            const page = await withDeadline({ what: "The download", ms: timeout, signal }, (limited) =>
              download(url, { resolve, allowPrivate, proxies, trustProxy }, limited),
            );
            return readable(page, input.full === true, context);
          }),
      };
    },
  });
