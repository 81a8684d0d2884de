import { effortNamed } from "../config/agent.js";
import { chatEffort } from "../requests/profile.js";
import { CommandError, type WriterCommand } from "./command.js";

const USAGE = "/think low, medium, high or off sets it, and /think default goes back.";

export const think: WriterCommand = {
  name: "think",
  argument: "level",
  description: "Show or set how much the model thinks",
  lane: "inbox",
  needs: "guest",
  async run(context, { argument }) {
    const { state } = context.chat;
    const word = argument.toLowerCase().replace(/[.!]$/, "");
    const before = chatEffort(context, state);
    if (word) {
      const effort = effortNamed(word);
      if (!effort && !/^(default|reset)$/.test(word)) throw new CommandError(`That is no level of thinking. ${USAGE}`);
      state.effort = effort;
    }
    const effort = chatEffort(context, state);
    // Providers cache a conversation for one level only.
    if (effort !== before) context.chat.markCacheCold();
    const always = effort === "off" ? " A model that always thinks does so as little as it can." : "";
    return `💭 Thinking: ${effort ?? "the model's default"}.${always}${word ? "" : ` ${USAGE}`}`;
  },
};
