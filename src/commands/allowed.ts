import { parseAddress } from "../../common/addresses.js";
import { clip } from "../../common/text.js";
import { allow, revoke } from "../agent/permission-store.js";
import { siteAllowance } from "../context/provenance.js";
import { CommandError, type ControlCommand } from "./command.js";
import { numbered, numberIn } from "./format.js";

export const allowed: ControlCommand = {
  name: "allowed",
  argument: "revoke number | add site",
  description: "List, add or revoke what is always allowed",
  lane: "control",
  needs: "owner",
  async run({ permissions, command: { argument, chat }, batch }) {
    const site = argument.match(/^(?:add|site)\s+(\S+)$/i)?.[1];
    if (site !== undefined) {
      const url = parseAddress(site);
      if (!url?.host) throw new CommandError("Send /allowed add <site>, such as /allowed add example.org.");
      batch.write(allow(chat.id, siteAllowance(url)));
      return `Allowed for good: ${siteAllowance(url)}`;
    }
    const all = await permissions.allowed(chat.id);
    if (!all.length)
      return "No command, site or MCP tool is allowed for good in this chat. /allowed add <site> allows a site.";
    if (!argument)
      return `${numbered(all.map((each) => clip(each, 300)))}\n/allowed revoke <number or all> takes that back.`;
    const which = argument.match(/^(?:revoke|remove)\s+(\S+)$/i)?.[1] ?? "";
    const gone = /^all$/i.test(which) ? all : all.filter((_, index) => index + 1 === numberIn(which));
    if (!gone.length)
      throw new CommandError("Send /allowed revoke <number or all>, or /allowed add <site>. /allowed lists them.");
    batch.write(...gone.map((each) => revoke(chat.id, each)));
    return gone.map((each) => `Revoked: ${clip(each, 300)}`).join("\n");
  },
};
