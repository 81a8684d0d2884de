import { lookup } from "node:dns/promises";
import { z } from "zod";
import { addressKey, parseAddress, siteOf } from "../../../common/addresses.js";
import { expectJob, inSubprocess } from "../../../common/subprocess.js";
import { clip } from "../../../common/text.js";
import { withDeadline } from "../../../common/wait.js";
import { garbledNote, notedText, partsOf } from "../../attachments/content.js";
import type { ToolSettings } from "../../config/tools.js";
import { siteAllowance } from "../../context/provenance.js";
import type { Proxies } from "../../network/proxies.js";
import { contentOf } from "../core/media.js";
import { type Approval, defineTool, says, type Tool, type ToolContext, type ToolOutcome } from "../core/port.js";
import { asUntrusted } from "../core/untrusted.js";
import type { download, Resolver } from "./download.js";
import type extract from "./extract.js";

type Page = Awaited<ReturnType<typeof download>>;

const MAX_SHOWN_CHARACTERS = 1500;
const EXTRACT = new URL("./extract.js", import.meta.url);

const input = z.object({ url: z.string(), full: z.boolean().optional(), encoding: z.string().optional() });
type Input = z.output<typeof input>;

const sourceOf = (url: URL): string => `web page ${clip(url.href, 300)}`;

function askAbout(url: URL): Approval {
  if (url.href.length > MAX_SHOWN_CHARACTERS)
    throw new Error("Not fetched: the address needs approval, and is too long to show.");
  const why = "I have read outside text, and nobody gave me this address, so it could carry something from this chat.";
  return { question: `Open this page on ${siteOf(url)}? ${why}\n\n${url.href}`, standing: siteAllowance(url) };
}

async function readable(page: Page, { full, encoding }: Input, context: ToolContext): Promise<ToolOutcome> {
  const { url, contentType, body } = page;
  const source = sourceOf(url);
  if (body.length === 0) return says("The page is empty.", { source });
  const charset = /charset="?([\w.:-]+)/i.exec(contentType)?.[1];
  const content = await contentOf(body, context, { decoding: { encoding, page: { charset } } });
  if (content.isPlainText && !content.text.trim()) return says("The page is empty.", { source });
  if (!content.isPlainText || !/html/i.test(contentType)) return { parts: partsOf(content), source };
  const job = { what: "Reading the page", signal: context.signal };
  const text = await inSubprocess<typeof extract>(EXTRACT, { html: content.text, url: url.href, full }, job);
  return says(notedText({ text, note: garbledNote(text) }), { source });
}

export const webFetchTool = (
  { timeout, allowPrivate, trustProxy }: ToolSettings["web"]["fetch"],
  proxies: Proxies | undefined,
  resolve: Resolver = (hostname) => lookup(hostname, { all: true }),
): Tool =>
  defineTool({
    name: "web_fetch",
    description:
      "Get a public web page's text, or read a file. Prefer URLs exactly as given: others may need approval.",
    input,
    needs: "member",
    repeatable: true,
    async prepare(given, context) {
      const url = parseAddress(given.url);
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
            return readable(page, given, context);
          }),
      };
    },
  });
