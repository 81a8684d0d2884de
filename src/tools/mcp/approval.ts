import { head, visible } from "../../../common/text.js";
import type { Approval } from "../port.js";

const MAX_SHOWN_CHARACTERS = 6000;

export function askAbout(tool: string, input: Record<string, unknown>): Approval {
  const whole = visible(JSON.stringify(input, undefined, 1));
  const shown = head(whole, MAX_SHOWN_CHARACTERS);
  const cut = shown === whole ? "" : ` Only ${shown.length} of its input's ${whole.length} characters are shown.`;
  return {
    question: `Use ${tool}? It may change or send something, and I have read outside text.${cut}\n\n${shown}`,
    standing: `MCP tool: ${tool}`,
  };
}
