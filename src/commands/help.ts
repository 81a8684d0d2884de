import { isAtLeast } from "../../queue/messages.js";
import { type ControlCommand, roleNeeded } from "./command.js";

export const help: ControlCommand = {
  name: "help",
  description: "List the commands",
  lane: "control",
  needs: "member",
  async run({ commands, command }) {
    const lines = commands
      .filter((each) => isAtLeast(command.sender.role, roleNeeded(each, command.chat)))
      .map(({ name, argument, description }) => `/${name}${argument ? ` [${argument}]` : ""}: ${description}`);
    return ["🧹 I am besom. Just write to me, or use a command.", "", ...lines].join("\n");
  },
};
