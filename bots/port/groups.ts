// The settings of the groups in which the bot answers.

/** An entry of `channels.<platform>.groups`. What it leaves unset is inherited, as by a channel from its server. */
export type GroupSettings = { id: string; requireMention?: boolean; memberTools?: boolean };

/** The settings in force in a chat. `groupIds` are its own id and then its parents', the nearest first. */
export function settingsOfGroup(
  groups: readonly GroupSettings[],
  groupIds: readonly string[] = [],
): Required<Omit<GroupSettings, "id">> {
  const entries = groupIds.flatMap((id) => groups.filter((group) => group.id === id));
  const nearest = (name: "requireMention" | "memberTools") =>
    entries.find((entry) => entry[name] !== undefined)?.[name];
  return { requireMention: nearest("requireMention") ?? true, memberTools: nearest("memberTools") ?? false };
}
