// The people of the chaos run: what they send, and what they then see.
import { dmOf } from "../fakes/discord.js";
import { BOT, chatOf, type Shown } from "../fakes/telegram.js";
import type { Cluster } from "./cluster.js";
import type { Dice } from "./dice.js";
import { askText, isOwner, secretText } from "./model.js";

const COMMANDS = [
  "/status",
  "/compact",
  "/new",
  "/stop",
  "/resume",
  "/uncompact",
  "/forget",
  "/model",
  "/jobs",
] as const;
/** A typed answer can come too late, or be unclear. If the question is still open after this, its button is pressed. */
const PRESS_AFTER_MS = 2000;
/** An "edit" changes the last message into a new one. An "echo" is an edit that changes nothing. */
type Kind = "ask" | "talk" | "edit" | "echo" | (typeof COMMANDS)[number];

export type Place = {
  platform: "telegram" | "discord";
  user: number;
  group?: number;
  /** How many of each kind were sent. Messages of a kind are numbered from 0, and an edit counts as an ask too. */
  sent: Record<Kind, number>;
  /** Each command, and how many asks came before it. */
  commands: { name: string; asks: number }[];
  /** For each secret that besom said it had forgotten, how many asks had been sent by then. */
  forgotten: Record<number, number>;
  /** The runs that were approved by their button, or by a yes in reply to their question. */
  approved: string[];
  /** The runs for which a yes was typed that names no question. */
  plainYeses: string[];
  lastMessage?: Record<string, unknown>;
  pressed: Map<Shown, string>;
  typed: Map<Shown, { isYes: boolean; at: number }>;
};

/** A tenth are Telegram groups, and a tenth are on Discord. */
export const placesFor = (count: number): Place[] =>
  Array.from({ length: count }, (_, index) => ({
    platform: index % 10 === 2 ? "discord" : "telegram",
    user: 1000 + index,
    group: index % 10 === 1 ? -1000 - index : undefined,
    sent: Object.fromEntries(["ask", "talk", "edit", "echo", ...COMMANDS].map((kind) => [kind, 0])),
    ...{ commands: [], forgotten: {}, approved: [], plainYeses: [], pressed: new Map(), typed: new Map() },
  }));

export function accessFor(places: Place[]) {
  const users = (name: string) => places.filter(({ platform }) => platform === name).map(({ user }) => String(user));
  const groups = places.flatMap(({ group }) => group ?? []);
  return {
    telegram: { owners: [1, ...places.map(({ user }) => user).filter(isOwner)], allowFrom: users("telegram"), groups },
    discord: { owners: ["1"], allowFrom: users("discord") },
  };
}

/** Edits and buttons are only on Telegram, since Discord does not replay those that come while the bots are away. */
export function chooseKind({ platform, user, group }: Place, dice: Dice): Kind {
  const rare: Kind[] = [
    "/status",
    "/status",
    "/compact",
    "/compact",
    "/new",
    "/stop",
    "/stop",
    "/resume",
    "/uncompact",
  ];
  if (platform === "telegram") rare.push("/forget", "edit", "edit", "echo");
  if (isOwner(user)) rare.push("/model", "/model", "/jobs", "/jobs");
  if (dice.chance(0.12)) return dice.pick(rare);
  return group && dice.chance(0.5) ? "talk" : "ask";
}

function textOf({ sent }: Place, kind: Kind, length: number): string {
  const number = sent[kind]++;
  // Every third ask holds the secret that the next `/forget` will name.
  const ask = (count: number) => askText(count, length) + (count % 3 ? "" : `\n${secretText(sent["/forget"])}`);
  if (kind === "ask") return ask(number);
  if (kind === "edit") return ask(sent.ask++);
  if (kind === "talk") return `[talk ${number}]`;
  if (kind === "/forget") return `/forget ${secretText(number)}`;
  if (kind === "/jobs") return "/jobs cancel all";
  return kind === "/model" ? `/model ${number % 2 ? "sonnet" : "haiku"}` : kind;
}

export function send({ telegram, discord }: Cluster, place: Place, kind: Kind, length = 100): void {
  const { platform, user, group, sent } = place;
  const words = textOf(place, kind, length);
  if (kind.startsWith("/")) place.commands.push({ name: kind, asks: sent.ask });
  if (platform === "discord") return void discord.say(String(user), words);
  const mention = group && (kind === "ask" || kind === "edit") ? `@${BOT.username} ` : "";
  const entities = mention ? [{ type: "mention", offset: 0, length: mention.length - 1 }] : undefined;
  const text = mention + words;
  if (kind === "edit" || kind === "echo") {
    place.lastMessage = {
      ...place.lastMessage,
      ...(kind === "edit" && { text }),
      edit_date: Math.floor(Date.now() / 1000),
    };
    return void telegram.push({ edited_message: place.lastMessage });
  }
  const { message } = telegram.say(user, text, { chat: chatOf(group ?? user), entities });
  if (kind === "ask") place.lastMessage = message;
}

const runIn = ({ text }: Shown) => /echo (run \d+)/.exec(text)?.[1];

function pressAnswer({ telegram }: Cluster, place: Place, question: Shown, isYes: boolean): void {
  place.pressed.set(question, question.text);
  if (isYes) place.approved.push(runIn(question));
  telegram.press(place.user, question, isYes ? /Approve/ : /Deny/);
}

function typeAnswer({ telegram }: Cluster, place: Place, question: Shown, isYes: boolean, asReply: boolean): void {
  place.typed.set(question, { isYes, at: performance.now() });
  if (isYes) (asReply ? place.approved : place.plainYeses).push(runIn(question));
  const quoted = { message_id: question.id, date: 1, from: BOT, chat: chatOf(place.user), text: question.text };
  telegram.say(place.user, isYes ? "Yes, go ahead" : "no", asReply ? { reply_to_message: quoted } : {});
}

/** Without `dice`, the answer is a plain yes and nothing else. */
function answerAboutRun(cluster: Cluster, place: Place, question: Shown, dice: Dice | undefined): void {
  const typed = place.typed.get(question);
  if (typed) {
    if (dice && performance.now() - typed.at > PRESS_AFTER_MS) pressAnswer(cluster, place, question, typed.isYes);
  } else if (!dice) typeAnswer(cluster, place, question, true, false);
  else if (dice.chance(0.5)) pressAnswer(cluster, place, question, dice.chance(0.7));
  else typeAnswer(cluster, place, question, dice.chance(0.7), dice.chance(0.5));
}

/** Answers each question, and notes when besom says that it has forgotten a secret. */
export function answerQuestions(cluster: Cluster, places: Place[], dice: Dice | undefined): void {
  const { telegram } = cluster;
  const byChat = new Map(places.map((place) => [place.group ?? place.user, place]));
  for (const message of telegram.messages) {
    const place = byChat.get(message.chatId);
    const question = place?.pressed.get(message);
    if (question && message.text.startsWith("Forgotten"))
      place.forgotten[/quince(\d+)/.exec(question)[1]] ??= place.sent.ask;
    if (!place || question || !message.buttons.length) continue;
    if (runIn(message)) answerAboutRun(cluster, place, message, dice);
    else {
      place.pressed.set(message, message.text);
      telegram.press(place.user, message, /^(Forget|Go on)/);
    }
  }
}

/** The bot's messages in a place. `send` names the call that made each, or last changed it. */
export function shownIn({ telegram, discord }: Cluster, { platform, user, group }: Place) {
  if (platform === "discord") return discord.shown(dmOf(String(user))).map(({ content }) => ({ text: content }));
  const shown = telegram.messages.filter(({ chatId }) => chatId === (group ?? user));
  return shown.map(({ text, params, at }) => ({ text, send: { params, at } }));
}
