// Telegram's checks for `besom doctor`.
import type { UserFromGetMe } from "grammy/types";
import type { Diagnosis } from "../port/adapter.js";
import { settingsOfGroup } from "../port/groups.js";
import type { Access } from "../port/host.js";
import { asGrammySignal, RefusedError, type TelegramClient } from "./client.js";

/** How much of a chat Telegram shows to the bot. Only an admin is told of reactions in a group. */
type Visibility = "all" | "messages" | "commands" | "nothing";

export async function* diagnoseTelegram(
  { quick: api }: TelegramClient,
  me: UserFromGetMe,
  access: Access,
  deadline: () => AbortSignal,
): AsyncIterable<Diagnosis> {
  for (const id of access.owners) {
    if (id.startsWith("-")) {
      yield { level: "fault", text: `Owner ${id} is a group. Move it to channels.telegram.groups.` };
    } else if ((await visibilityOf(Number(id))) === "nothing") {
      const text = `Owner ${id} has never written to the bot, and gets no alerts. Write to it, or check the id.`;
      yield { level: "warning", text };
    }
  }
  for (const { id } of access.groups) {
    if (!id.startsWith("-")) {
      const text = `Group ${id} is a user's id: a group's starts with a minus. Mend channels.telegram.groups.`;
      yield { level: "fault", text };
      continue;
    }
    const diagnoses: Record<Visibility, Diagnosis> = {
      all: { level: "ok", text: `It sees all messages and reactions in group ${id}.` },
      messages: {
        level: "warning",
        text: `It sees all messages in group ${id}, but no reactions. For those, make the bot an admin there.`,
      },
      commands: {
        level: "fault",
        text:
          `Privacy mode hides mentions and other talk in group ${id}${defeatedSettings(access, id)}. ` +
          "Make the bot an admin there, which also shows it reactions, " +
          "or turn the mode off with /setprivacy at @BotFather and then remove and re-add the bot.",
      },
      nothing: { level: "warning", text: `The bot is not in group ${id}. Add it there, or check the id.` },
    };
    yield diagnoses[await visibilityOf(Number(id))];
  }

  async function visibilityOf(chat_id: number): Promise<Visibility> {
    const signal = asGrammySignal(deadline());
    try {
      if (chat_id > 0) return (await api.getChat({ chat_id }, signal)) && "all";
      const { status } = await api.getChatMember({ chat_id, user_id: me.id }, signal);
      if (status === "left" || status === "kicked") return "nothing";
      if (status === "administrator") return "all";
      return me.can_read_all_group_messages ? "messages" : "commands";
    } catch (error) {
      if (!(error instanceof RefusedError)) throw error;
      return error.movedTo ? visibilityOf(error.movedTo) : "nothing";
    }
  }
}

/** Names the settings that need the talk which privacy mode hides. */
function defeatedSettings({ groups, names = [] }: Access, id: string): string {
  if (!settingsOfGroup(groups, [id]).requireMention) return ", so `requireMention: false` has no effect";
  return names.length > 0 ? ", so the bot does not hear its names" : "";
}
