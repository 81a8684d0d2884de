// Translates OpenClaw's access rules into besom's lists, without admitting anyone whom OpenClaw refused.

import { join } from "node:path";
import type { Access } from "../../../bots/port/host.js";
import { isRecord, valueAt } from "../../../common/json.js";
import type { Report } from "./run.js";
import { type Block, blockAt, listOf, readJson5, type Source, textAt } from "./source.js";

/** The platforms whose data in OpenClaw can be read. Any other is reported as left out. */
export const IMPORTED_PLATFORMS = ["telegram", "discord"] as const;
export type ImportedPlatform = (typeof IMPORTED_PLATFORMS)[number];
export const isPlatform = (name: unknown): name is ImportedPlatform => IMPORTED_PLATFORMS.some((each) => each === name);

/** The channel settings that the import reads. Any other is reported as skipped. */
export const CHANNEL_SETTINGS =
  "enabled botToken token tokenFile apiRoot accounts defaultAccount dm dmPolicy allowFrom groups guilds groupPolicy groupAllowFrom".split(
    " ",
  );

const NO_ID = "Entries that are no numeric id: besom lets nobody in by name or by *, but gives a pairing code";
const NARROW_GROUP =
  "Groups in which only some people were answered, since besom answers everyone in a listed group. " +
  "To allow that, add the id to channels.<platform>.groups";
const NO_NAME = "Mention patterns that are more than a name: list the names in channels.<platform>.names";
/** A name, perhaps with an @ before it and word boundaries around it. */
const PLAIN_NAME = /^(?:\(\?i\))?(?:\\b)?(?:@\??)?([\p{L}\p{M}\p{N}_][\p{L}\p{M}\p{N}_ '-]*)(?:\\b)?$/u;

export type Channel = { settings: Block; access: Access };

export type ImportedAccess = {
  channels: Record<ImportedPlatform, Channel>;
  /** True if only one owner on each platform could write to OpenClaw in private. */
  isSingleUser: boolean;
};

/** besom runs one bot on each platform, so this takes the default account, merged over the shared settings. */
function accountOf(source: Source, platform: ImportedPlatform, report: Report): { id: string; settings: Block } {
  const { accounts, ...common } = blockAt(source.settings, "channels", platform);
  const ids = Object.keys(blockAt(accounts));
  const hasOwnBot = common.botToken ?? common.token ?? common.tokenFile;
  const id =
    textAt(common, "defaultAccount") ?? (hasOwnBot || ids.includes("default") ? undefined : ids[0]) ?? "default";
  for (const other of ids)
    if (other !== id)
      report.skip(`${platform} account ${other}`, "Further bots, since besom runs one on each platform");
  return { id, settings: { ...common, ...blockAt(accounts, id) } };
}

function expanded(source: Source, platform: ImportedPlatform, entries: unknown): string[] {
  return listOf(entries).flatMap((entry) => {
    const text = String(entry).trim();
    const members = blockAt(source.settings, "accessGroups", text.replace(/^accessGroup:/, ""), "members");
    const listed = [...listOf(members[platform]), ...listOf(members["*"])].map(String);
    return text.startsWith("accessGroup:") && listed.length > 0 ? listed : text;
  });
}

const USER_ID: Record<ImportedPlatform, RegExp> = {
  telegram: /^(?:telegram:|tg:)?(\d+)$/i,
  discord: /^(?:discord:)?(?:user:|<@!?)?(\d+)>?$/i,
};
const userIdIn = (entry: string, platform: ImportedPlatform): string | undefined => USER_ID[platform].exec(entry)?.[1];

function paired(source: Source, platform: ImportedPlatform, account: string): string[] {
  const clause = "WHERE channel_key = ? AND account_id = ? ORDER BY sort_order";
  const rows = [...source.shared.rows<{ entry: string }>("channel_pairing_allow_entries", clause, platform, account)];
  const files = [`${platform}-${account}`, ...(account === "default" ? [platform] : [])].flatMap((name) =>
    listOf(valueAt(readJson5(join(source.root, "credentials", `${name}-allowFrom.json`)), ["allowFrom"])),
  );
  return [...rows.map(({ entry }) => entry), ...files.map(String)];
}

/** `isOpen` says that everyone in it was answered, and `isAlwaysOn` that no message there needed a mention. */
type ListedGroup = [id: string, isOpen: boolean, isAlwaysOn: boolean];

function groupsOf(platform: ImportedPlatform, settings: Block): ListedGroup[] {
  const enabled = (block: unknown) =>
    Object.entries(blockAt(block)).filter(
      (entry): entry is [string, Block] => isRecord(entry[1]) && (entry[1].enabled ?? entry[1].allow) !== false,
    );
  if (settings.groupPolicy === "disabled") return [];
  if (platform === "telegram") {
    return enabled(settings.groups)
      .filter(([, group]) => group.groupPolicy !== "disabled")
      .map(([id, group]) => {
        const isOpen = (group.groupPolicy ?? settings.groupPolicy) === "open" && !group.allowFrom;
        const hasRules = Object.values(blockAt(group.topics)).some((topic) =>
          ["allowFrom", "groupPolicy", "enabled"].some((name) => name in blockAt(topic)),
        );
        const senders = listOf(group.allowFrom ?? settings.groupAllowFrom ?? settings.allowFrom);
        const requireMention = group.requireMention ?? valueAt(settings, ["groups", "*", "requireMention"]);
        const hasQuietTopic = Object.values(blockAt(group.topics)).some((topic) => blockAt(topic).requireMention);
        return [id, !hasRules && (isOpen || senders.includes("*")), requireMention === false && !hasQuietTopic];
      });
  }
  platform satisfies "discord";
  const isOpen = ({ users, roles }: Block) =>
    listOf(users).includes("*") || listOf(users).length + listOf(roles).length === 0;
  const listed = (id: string, rules: Block): ListedGroup => [id, isOpen(rules), rules.requireMention === false];
  return enabled(settings.guilds).flatMap(([id, guild]) =>
    Object.keys(blockAt(guild.channels)).length > 0
      ? enabled(guild.channels).map(([channel, own]) => listed(channel, { ...guild, ...own }))
      : [listed(id, guild)],
  );
}

/** The mention patterns that are plain names. Without any, OpenClaw answers to the name of the agent's identity. */
function namesOf({ settings, agent }: Source, report: Report): string[] {
  const patterns =
    valueAt(agent.settings, ["groupChat", "mentionPatterns"]) ??
    valueAt(settings, ["messages", "groupChat", "mentionPatterns"]);
  if (patterns === undefined) return [textAt(agent.settings, "identity", "name") ?? []].flat();
  const names = listOf(patterns).flatMap((pattern) => {
    const name = PLAIN_NAME.exec(String(pattern).trim())?.[1];
    if (!name) report.skip(String(pattern), NO_NAME);
    return name ?? [];
  });
  return [...new Set(names)];
}

export function readAccess(source: Source, report: Report): ImportedAccess {
  const { commands, channels: typed } = source.settings;
  const ownerEntries = listOf(blockAt(commands).ownerAllowFrom).map((each) => String(each).trim());
  const others = Object.keys(blockAt(typed)).filter((name) => !isPlatform(name) && name !== "defaults");
  let isSingleUser = others.length === 0 && valueAt(source.settings, ["session", "groupScope"]) !== "main";

  const names = namesOf(source, report);

  function read(platform: ImportedPlatform): Channel {
    const { id: account, settings } = accountOf(source, platform, report);
    const policy = settings.dmPolicy ?? valueAt(settings, ["dm", "policy"]) ?? "pairing";
    const isClosed = policy === "disabled" || valueAt(settings, ["dm", "enabled"]) === false;
    const listed = expanded(source, platform, settings.allowFrom ?? valueAt(settings, ["dm", "allowFrom"]));
    const approved = paired(source, platform, account);
    const entries = isClosed ? [] : [...listed, ...(policy === "pairing" ? approved : [])];
    const people = entries.flatMap((entry) => userIdIn(entry, platform) ?? []);
    for (const entry of entries) if (!userIdIn(entry, platform)) report.skip(`${platform} ${entry}`, NO_ID);

    // An owner id without a platform prefix counts only on a platform whose allow list has it.
    const owners = ownerEntries.flatMap((entry) => {
      const id = userIdIn(entry, platform);
      return id && (/^(telegram|tg|discord):/i.test(entry) || people.includes(id)) ? id : [];
    });
    const groups = groupsOf(platform, settings).flatMap(([id, isOpen, isAlwaysOn]) => {
      const isId = /^-?\d+$/.test(id);
      if (!isId || !isOpen) report.skip(`${platform} ${id}`, isId ? NARROW_GROUP : NO_ID);
      return isId && isOpen ? { id, ...(isAlwaysOn && { requireMention: false }) } : [];
    });
    const everyone = new Set([...listed, ...approved, ...owners].map((entry) => userIdIn(entry, platform) ?? "*"));
    isSingleUser &&= everyone.size <= 1 && !everyone.has("*");
    isSingleUser &&= Object.keys(blockAt(typed, platform, "accounts")).every((id) => id === account);
    const allowFrom = [...new Set(people)].filter((id) => !owners.includes(id));
    return {
      settings,
      access: { owners: [...new Set(owners)], allowFrom, groups, names: Object.keys(settings).length ? names : [] },
    };
  }

  const channels = { telegram: read("telegram"), discord: read("discord") };
  const guests = Object.values(channels).flatMap(({ access }) => access.allowFrom);
  // Older versions of OpenClaw have no owner setting. If only one person was admitted, that is the owner.
  if (isSingleUser && ownerEntries.length === 0 && guests.length === 1) {
    for (const channel of Object.values(channels))
      channel.access = { ...channel.access, owners: channel.access.allowFrom, allowFrom: [] };
  } else isSingleUser &&= guests.length === 0;
  return { channels, isSingleUser };
}
