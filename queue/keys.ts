/** Every key and channel of besom's starts with this, BullMQ's included. */
export const PREFIX = "besom";

export const key = (...parts: (string | number)[]): string => [PREFIX, ...parts].join(":");

/** All that belongs to one chat lies under one prefix, so that it can be found and deleted together. */
export const chatKey = (chatId: string, ...parts: (string | number)[]): string => key("chat", chatId, ...parts);

/**
 * A sorted set of the chats that need a drain on a lane, scored by time. It makes up for lost jobs, and serves as a
 * timer.
 */
export const dueKey = (lane: string): string => key("due", lane);

/**
 * A hash that detects a clock set back: the latest time seen, the number of setbacks, and how many each lane has
 * handled.
 */
export const CLOCK_KEY = key("clock");

/** Exists while a drain holds the chat on that lane. */
export const fenceKey = (chatId: string, lane: string): string => chatKey(chatId, lane, "fence");

/** One Redis command, to be run with others in a single atomic step. */
export type Write = [command: string, ...words: (string | number)[]];
