// What travels between the bots and the worker. Everything here is plain JSON.

/** Such as "telegram". The list is in bots/platforms.ts. */
export type Platform = string;

/** Where to send a reply. Only the adapter that made it interprets it. */
export type Address = Readonly<Record<string, string | number | boolean | undefined>>;

export type Chat = {
  /** besom's own id: letters, digits and dashes, so it is safe in keys and folder names. */
  id: string;
  platform: Platform;
  kind: "private" | "group";
  title: string;
  /** True for the chats that share the main workspace: the terminal, and each platform's first owner in private. */
  home: boolean;
  /** The chat's own address, for messages that are not a reply, such as reminders. */
  address: Address;
  /** For a group, the ids under which it may be listed. */
  groupIds?: string[];
  /** The group lets its members set reminders and keep lists. */
  memberTools?: boolean;
};

/** A guest is on the allow list. A member is not, but is in a listed group. */
export type Role = "owner" | "guest" | "member";
const TRUST: Record<Role, number> = { member: 0, guest: 1, owner: 2 };
export const isAtLeast = (role: Role, needed: Role): boolean => TRUST[role] >= TRUST[needed];

export const lesserRole = (one: Role, other: Role): Role => (isAtLeast(one, other) ? other : one);

/** Completes "… is only for". */
export const holdersOf = (role: Role): string => (role === "owner" ? "owners" : "users on the allow list");

export type Person = {
  /** `<platform>:<the platform's user id>`. */
  id: string;
  name: string;
};

export type Sender = Person & { role: Role };

/** Owners all have the same rights and budget, so they may share a turn. Everyone else has their own budget. */
export const mayShareTurn = (one: Sender, other: Sender): boolean =>
  one.role === other.role && (one.role === "owner" || one.id === other.id);

export type Attachment = { name: string; caption?: string } & (
  | {
      kind: "image" | "voice" | "file";
      /** The download's name inside the chat's media folder. */
      file: string;
      mediaType?: string;
    }
  | { kind: "unreadable"; reason: string }
);

export type Quote = {
  author: string;
  text: string;
  /** Unset if someone else wrote the quoted text, as in a forward. */
  by?: "sender" | "bot";
  /** The part of `text` that the reply points at, if the sender chose one. */
  selected?: string;
  attachments?: Attachment[];
};

/** The thread, topic or forum post that a message is in. `starter` is the message that it was made from. */
export type Thread = { title: string; starter?: Quote };

type Received = {
  /** The same for a redelivery of the same event. */
  id: string;
  chat: Chat;
  sender: Sender;
  address: Address;
  /** The platform's time, in epoch milliseconds. */
  at: number;
};

export type InboundMessage = Received & {
  kind: "message";
  text: string;
  attachments: Attachment[];
  /** False for what is only kept as context: group talk, reactions, and the moves of a live location. */
  addressed: boolean;
  /** The message that it replies or reacts to. */
  quote?: Quote;
  thread?: Thread;
  forwardedFrom?: string;
  edited?: boolean;
  /** For an edit: how the message started before it, if that is still known. */
  before?: Quote;
  /** It is the latest point of the sender's live location, and replaces the one before. */
  isMove?: boolean;
};
/** `name` is lower-case, with no slash and no bot name; `argument` is trimmed. */
export type InboundCommand = Received & { kind: "command"; name: string; argument: string; quote?: Quote };
export type InboundPress = Received & { kind: "press"; action: string };
export type Inbound = InboundMessage | InboundCommand | InboundPress;

/** A reminder or schedule that fell due. It runs with the rights of `sender`, who set it. */
export type DueTask = Received & {
  kind: "task";
  text: string;
  /** It was set while untrusted text was in the model's view, so its words may not be the sender's. */
  untrusted?: boolean;
  /** The id of the recurring task that this is one run of. */
  runOf?: string;
  /** In a group, those whom it is for. */
  mentions?: Person[];
};

/** A command or a delegated task that went on beside the chat has ended. `sender` is who started it. */
export type JobEnded = Received & {
  kind: "ended";
  startedAt: number;
  /** One line that says which job it was and how it ended. The user is shown it if the model cannot be asked. */
  text: string;
  /** The command's output or the task's answer. If it is too long to show, it is kept where `recall` finds it. */
  output: string;
  untrusted?: UntrustedLevel;
};

/** What a delegated task is told: to start, or the answer to its question. */
export type DelegationItem =
  | {
      kind: "start";
      /** The chat's model had untrusted text in view when it wrote the task. */
      untrusted?: UntrustedLevel;
      /** The keys of the task's addresses that may be fetched without approval. */
      addresses: string[];
    }
  | { kind: "verdict"; id: string; isApproved: boolean };

/** Marks text from outside the chat. "indirect" means that it came through local work, such as a command's output. */
export type UntrustedLevel = true | "indirect";

/** Something that besom told the user outside any turn, and that the model should know of. */
export type NoticeForModel = { kind: "note"; text: string; untrusted?: UntrustedLevel };

/** `action` is at most 64 bytes and comes back in a press. */
export type Button = {
  label: string;
  action: string;
  /** The button is an optional action and not the answer to a question, so a typed "yes" does not press it. */
  isAside?: boolean;
};

export type OutboundContent =
  | {
      kind: "text";
      text: string;
      /** Plain text is shown character for character. */
      format: "markdown" | "plain";
      /** Sent without a sound. */
      silent?: boolean;
      /** People to notify, who are named before the text. Nothing in `text` notifies anyone. */
      mentions?: Person[];
      buttons?: Button[];
      /** A name by which a later edit finds this message. */
      key?: string;
      /** For a reply: its place in the transcript, so that a failure to send it can be shown there. */
      entry?: { session: number; seq: number };
    }
  /** Replaces the text of the message named `key` and its buttons. Sent anew if that message is gone. */
  | { kind: "edit"; key: string; text: string; buttons?: Button[] }
  /** `file` is a name inside the chat's media folder. */
  | { kind: "file"; file: string; name: string; caption?: string }
  /** Shows nothing, but still applies `replacesPreview` and `settles`. */
  | { kind: "nothing" };

export type Outbound = OutboundContent & {
  /** Unique, and the same on every attempt to send. */
  id: string;
  address: Address;
  /** The preview that this message takes the place of. */
  replacesPreview?: string;
  /** Ids of the inbound events to which this is the last answer. */
  settles?: string[];
};

/**
 * Typing indicators and streamed text. Any of these may be lost, or arrive after the message that replaced its preview.
 * Send one every 5 seconds or so, also while a tool runs: a preview that is silent for 15 is removed.
 */
export type Live = {
  chatId: string;
  address: Address;
  preview: string;
} & (
  | { kind: "typing" }
  /** `delta` follows the first `offset` UTF-16 units of this preview's Markdown. */
  | { kind: "text"; offset: number; delta: string }
  | { kind: "tool"; line: string }
  /** The preview is over, and no message will replace it. */
  | { kind: "discard" }
);

/** How a command appears in menus, and whether it waits its turn in the inbox or is answered at once. */
export type CommandSpec = {
  name: string;
  description: string;
  /** What follows the command, such as `focus`. */
  argument?: string;
  lane: "inbox" | "control";
};
