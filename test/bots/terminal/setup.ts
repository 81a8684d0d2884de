import { PassThrough } from "node:stream";
import { TerminalAdapter } from "../../../bots/terminal/adapter.js";
import { TERMINAL_ACCESS } from "../../../bots/terminal/descriptor.js";
import { useHost } from "../harness.js";

export const APPROVAL = {
  text: "Run this?\nrm *.tmp",
  format: "plain",
  key: "approval",
  buttons: ["Approve", "Always allow", "Deny"].map((label) => ({ label, action: label.toLowerCase() })),
};

/** Call it once in a file. It gives what starts a terminal adapter under a real host. */
export function useTerminal() {
  const host = useHost();
  return async (options) => {
    const input = new PassThrough();
    const adapter = new TerminalAdapter({ input, greeting: "Welcome", ...options });
    const state = { finished: false };
    adapter.finished.then(() => Object.assign(state, { finished: true }));
    const running = await host.start({ adapter, access: TERMINAL_ACCESS });
    /** Sends something in answer to an event, which it settles unless told otherwise. */
    async function answer({ chat, id }, content) {
      await running.post(chat, { settles: [id], ...content });
      await running.drained(chat);
    }
    const nth = async (count, lane = "inbox") => (await running.received(count, lane))[count - 1];
    return { ...running, input, adapter, state, answer, nth, startAgain: host.start };
  };
}
