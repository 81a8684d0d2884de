// What besom takes in. Each limit lies well above real use, and what goes past it is refused with a sentence.

export const LIMITS = {
  /** One message, after the parts of a split paste are joined. */
  messageCharacters: 200_000,
  attachmentMegabytes: 25,
  downloadSeconds: 120,
  /** What waits in one chat, by lane. A busy group writes a few thousand messages a day. */
  backlog: { inbox: 20_000, control: 200 },
  /** What one user addresses to besom in a minute of the platform's time. It bites only while as many still wait. */
  unansweredPerMinute: 200,
  pendingCodes: 50,
  codeHours: 24,
  /** Strangers whose notice has yet to be sent. */
  waitingStrangers: 100,
} as const;

const figure = (value: number): string => value.toLocaleString("en-US");

export const REFUSALS = {
  size: `That message is over ${figure(LIMITS.messageCharacters)} characters long, so I have not read it. Send it as a file.`,
  rate: `You have sent over ${LIMITS.unansweredPerMinute} messages in a minute, faster than I can answer. I am skipping the newer ones until I have caught up.`,
  backlog: "Too many messages are waiting in this chat. I am skipping new ones until I have caught up.",
  storage:
    "My storage is full, so I cannot take messages now. The owner has been told. I will answer once there is room.",
} as const;

/** A refusal is said again only after this long without cause for it. */
export const REFUSAL_QUIET_MS = 60_000;

export type Refusal = keyof typeof REFUSALS;
