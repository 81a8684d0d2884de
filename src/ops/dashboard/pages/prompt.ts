// The next request, in the order in which the model reads it.
import { html } from "hono/html";
import { counted } from "../../../../common/format.js";
import { toPrompt } from "../../../context/prompt.js";
import { contextTokens } from "../../../context/size.js";
import { type SessionPageContext, viewOf } from "../data/page-context.js";
import { empty, type Html } from "../parts/elements.js";
import { blocks, message, PAGE_ENTRIES, prefixParts } from "../parts/entries.js";
import { sessionLayout } from "../parts/layout.js";
import { paginate } from "../parts/paging.js";

export async function promptPage(page: SessionPageContext): Promise<Html> {
  const view = await viewOf(page);
  const { messages } = toPrompt(view);
  if (!messages.length) return sessionLayout(page, "Prompt", empty("The model has been sent nothing in this session."));
  const { rows, from, pager } = paginate(page, messages, { size: PAGE_ENTRIES });
  const size = `${counted(messages.length, "message")} and about ${counted(contextTokens(view), "token")}`;
  return sessionLayout(page, "Prompt", [
    html`<p class="note">What the next request starts with, in the order in which the model reads it: ${size}.</p>`,
    pager,
    from === 1 && message("of-setup", "system", prefixParts(view.prefix)),
    rows.map(({ role, content }, index) => message(`of-${role}`, role, blocks(page, content), `${from + index}`)),
    pager,
  ]);
}
