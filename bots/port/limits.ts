// Limits on input. Each is well above normal use, and a sender who exceeds one is told so.

export const LIMITS = {
  /** One message, after the parts of a split paste are joined. */
  messageCharacters: 200_000,
  attachmentMegabytes: 25,
  downloadSeconds: 120,
  /** How many items may wait in one chat, by lane. A busy group writes a few thousand messages a day. */
  backlog: { inbox: 20_000, control: 200 },
  /** Messages from one user in a minute. It is enforced only while that many are still unanswered. */
  unansweredPerMinute: 200,
  pendingCodes: 50,
  codeHours: 24,
  /** How many strangers may be waiting for their pairing notice. */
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

/** A refusal is repeated only if its cause has been absent for this long. */
export const REFUSAL_QUIET_MS = 60_000;

export type Refusal = keyof typeof REFUSALS;
