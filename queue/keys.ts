/** Every key and channel of besom's starts with this, BullMQ's included. */
export const PREFIX = "besom";

export const key = (...parts: (string | number)[]): string => [PREFIX, ...parts].join(":");

/** All that belongs to one chat lies under one prefix, so that it can be found and deleted together. */
export const chatKey = (chatId: string, ...parts: (string | number)[]): string => key("chat", chatId, ...parts);

/** Takes the place of a chat's id on the lane of delegated tasks, so that a task's keys lie under its chat's prefix. */
export const delegationId = (chatId: string, job: number): string => `${chatId}:task:${job}`;

export function parseDelegationId(id: string): { chatId: string; job: number } {
  const [chatId = "", , job] = id.split(":");
  return { chatId, job: Number(job) };
}

/** A sorted set of the chats that need a drain on a lane, by time. It makes up for lost jobs, and holds timers. */
export const dueKey = (lane: string): string => key("due", lane);

/** A hash: the latest time seen, how often the clock was set back, and how many setbacks each lane has handled. */
export const CLOCK_KEY = key("clock");

/** Exists while a drain holds the chat on that lane. */
export const fenceKey = (chatId: string, lane: string): string => chatKey(chatId, lane, "fence");

/** One Redis command, to be run with others in a single atomic step. */
export type Write = [command: string, ...words: (string | number)[]];
