// What is the same for every command: who may use it, and how its answer is sent.

import { LIMITS, REFUSAL_QUIET_MS, REFUSALS } from "../../bots/port/limits.js";
import { SetupError } from "../../common/errors.js";
import { clip, nearest } from "../../common/text.js";
import { chatKey } from "../../queue/keys.js";
import type { ChatLease, Queued } from "../../queue/lease.js";
import { holdersOf, type InboundCommand, type InboundPress, isAtLeast } from "../../queue/messages.js";
import type { Desk } from "../agent/desk.js";
import { Batch, type Post, plain } from "../chat/batch.js";
import { isDescribed, newChatState } from "../chat/state.js";
import { queueDelay } from "../usage/meter.js";
import { isBlameless, onProbation } from "../worker/probation.js";
import type { Runtime } from "../worker/runtime.js";
import { type Answer, type Command, CommandError, roleNeeded } from "./command.js";
import { goOnWithDigest } from "./digest.js";
import { confirmForgetting } from "./forget.js";
import { restoreForgotten } from "./forget-list.js";
import { vouch } from "./vouch.js";

/** The bots that chose the lane had another table of commands. */
const WRONG_LANE = "besom was being upgraded. Please send that again.";

function permitted({ commands }: Runtime, { name, sender, chat }: InboundCommand): Command {
  const command = commands.find((each) => each.name === (name === "start" ? "help" : name));
  if (!command) {
    const names = commands.map((each) => each.name);
    const meant = nearest(name, names);
    throw new CommandError(
      `There is no /${clip(name, 40)}.${meant ? ` Did you mean /${meant}?` : ""} /help lists the commands.`,
    );
  }
  const needs = roleNeeded(command, chat);
  if (isAtLeast(sender.role, needs)) return command;
  throw new CommandError(`/${name} is only for ${holdersOf(needs)}${needs === command.needs ? "" : " in a group"}.`);
}

/** A fault of the command itself is answered at once: trying it again would hold up all that waits behind it. */
function refusal<Item>(error: unknown, { log }: Runtime, lease: ChatLease<Item>): string {
  if (error instanceof CommandError || error instanceof SetupError) return error.message;
  if (isBlameless(lease, error)) throw error;
  log.error({ err: error, chat: lease.chatId }, "command failed");
  return "⚠️ That failed. The log says why.";
}

const settling = (answer: Answer, id: string): Post => ({
  settles: [id],
  ...(typeof answer === "string" ? plain(answer) : answer),
});

async function answerInOrder(
  { chat, runtime }: Desk,
  item: Queued<InboundCommand | InboundPress>,
  run: () => Promise<Answer | undefined>,
): Promise<void> {
  let answer: Answer | undefined;
  try {
    answer = await run();
  } catch (error) {
    chat.discard();
    answer = refusal(error, runtime, chat.lease);
  }
  if (answer) chat.say(item.value.address, settling(answer, item.value.id));
  chat.done(item);
  await chat.commit();
}

export const runWriterCommand = (desk: Desk, item: Queued<InboundCommand>): Promise<void> =>
  answerInOrder(desk, item, async () => {
    const command = permitted(desk.runtime, item.value);
    if (command.lane !== "inbox") throw new CommandError(WRONG_LANE);
    return command.run(desk, item.value);
  });

/** A press that no waiting turn has claimed. */
export const runPress = (desk: Desk, item: Queued<InboundPress>): Promise<void> =>
  answerInOrder(
    desk,
    item,
    async () =>
      (await confirmForgetting(desk, item.value)) ??
      (await restoreForgotten(desk, item.value)) ??
      (await vouch(desk, item.value)) ??
      (await goOnWithDigest(desk, item.value)) ??
      "That question is no longer open.",
  );

/** The bots bound only what waits in the control lane, which a slow command leaves at once. */
async function passOn(batch: Batch<InboundCommand>, command: InboundCommand): Promise<void> {
  const { bus, lease } = batch;
  const lookup = bus.lane("lookup");
  if ((await lookup.backlog(lease.chatId)) < LIMITS.backlog.control) return batch.stage(lookup, command);
  const told = chatKey(lease.chatId, "lookup-refused", command.sender.id);
  const answer: Post = (await bus.redis.exists(told)) ? { kind: "nothing" } : plain(REFUSALS.backlog);
  batch.write(["SET", told, 1, "PX", REFUSAL_QUIET_MS]);
  batch.post(command.chat.platform, command.address, { ...answer, settles: [command.id] });
}

export async function drainControl(runtime: Runtime, lease: ChatLease<InboundCommand>): Promise<undefined> {
  for (const item of lease.items) {
    const { value: command, order } = item;
    const batch = new Batch(runtime.bus, lease);
    const isSlow = runtime.commands.some(
      (each) => each.name === command.name && each.lane === "control" && each.isSlow,
    );
    if (isSlow && lease.lane !== runtime.bus.lane("lookup")) {
      await passOn(batch, command);
      batch.done(item);
      await batch.commit();
      continue;
    }
    async function run(): Promise<Answer> {
      const found = permitted(runtime, command);
      if (found.lane !== "control") throw new CommandError(WRONG_LANE);
      const { state = newChatState(command.chat, Date.now()), entries } = await runtime.recovery.load(lease.chatId);
      if (!isDescribed(state.chat)) state.chat = command.chat;
      return found.run({ runtime, command, order, state, entries, batch });
    }
    async function send(answer: Answer): Promise<void> {
      batch.post(command.chat.platform, command.address, settling(answer, command.id));
      batch.done(item);
      await batch.commit();
    }
    runtime.meter(queueDelay(lease.lane.name, item.id));
    await onProbation(
      lease,
      async () => send(await run().catch((error: unknown) => refusal(error, runtime, lease))),
      () => send(`⚠️ /${clip(command.name, 40)} keeps failing, so I have given it up. The log says why.`),
    );
  }
}
