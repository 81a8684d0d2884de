import { lookup } from "node:dns/promises";
import { z } from "zod";
import { addressKey, parseAddress, siteOf } from "../../../common/addresses.js";
import { expectJob, inSubprocess } from "../../../common/subprocess.js";
import { clip } from "../../../common/text.js";
import { withDeadline } from "../../../common/wait.js";
import type { ToolSettings } from "../../config/tools.js";
import { siteAllowance } from "../../context/provenance.js";
import type { Proxies } from "../../network/proxies.js";
import { isBinary } from "../../workspace/files.js";
import { mediaParts } from "../core/media.js";
import { type Approval, defineTool, says, type Tool, type ToolContext, type ToolOutcome } from "../core/port.js";
import { asUntrusted } from "../core/untrusted.js";
import type { download, Resolver } from "./download.js";
import type extract from "./extract.js";

type Page = Awaited<ReturnType<typeof download>>;

const MAX_SHOWN_CHARACTERS = 1500;
const EXTRACT = new URL("./extract.js", import.meta.url);

const sourceOf = (url: URL): string => `web page ${clip(url.href, 300)}`;

function askAbout(url: URL): Approval {
  if (url.href.length > MAX_SHOWN_CHARACTERS)
    throw new Error("Not fetched: the address needs approval, and is too long to show.");
  const why = "I have read outside text, and nobody gave me this address, so it could carry something from this chat.";
  return { question: `Open this page on ${siteOf(url)}? ${why}\n\n${url.href}`, standing: siteAllowance(url) };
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

export const webFetchTool = (
  { timeout, allowPrivate, trustProxy }: ToolSettings["web"]["fetch"],
  proxies: Proxies | undefined,
  resolve: Resolver = (hostname) => lookup(hostname, { all: true }),
): Tool =>
  defineTool({
    name: "web_fetch",
    description:
      "Get a public web page's readable text, or a picture or PDF. Prefer URLs exactly as given: others may need approval.",
    input: z.object({ url: z.string(), full: z.boolean().optional() }),
    needs: "member",
    repeatable: true,
    async prepare(input, context) {
      const url = parseAddress(input.url);
      if (!url) throw new Error("That is not a web address.");
      const { signal, untrustedInView, areGiven } = context;
      const isFree = !untrustedInView || !/^https?:$/.test(url.protocol) || (await areGiven([[addressKey(url)]]));
      return {
        progress: `Fetching ${url.hostname}`,
        approval: isFree ? undefined : askAbout(url),
        run: () =>
          asUntrusted(sourceOf(url), signal, async () => {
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
