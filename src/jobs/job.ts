// Work that goes on beside a chat: a command that has outlasted its call, or a delegated task.

import ms from "ms";
import { z } from "zod";
import { clip, oneLine, visible } from "../../common/text.js";
import { isAtLeast, type Sender } from "../../queue/messages.js";
import { addressSchema, chatSchema, senderSchema } from "../chat/state.js";

const SHOWN_TITLE_LENGTH = 100;

export const jobSchema = z.object({
  /** Unlike the number, it is not used again after a chat is deleted. */
  id: z.string(),
  /** Counts from 1 within a chat. */
  number: z.number(),
  kind: z.enum(["command", "task"]),
  /** The command, or what the task is to do. */
  title: z.string(),
  /** The title was written with untrusted text in view. */
  untrusted: z.boolean().optional(),
  chat: chatSchema,
  /** Who asked for the turn that started it, and where. Its end opens a turn there, with their rights. */
  sender: senderSchema,
  address: addressSchema,
  startedAt: z.number(),
  /** For a command: the worker whose child it is. A task has none, since any worker can resume it. */
  holder: z.string().optional(),
});

export type Job = z.infer<typeof jobSchema>;

/** What a job has printed or done so far. */
export const progressSchema = z.object({
  text: z.string(),
  untrusted: z.union([z.literal(true), z.literal("indirect")]).optional(),
});

export type Progress = z.infer<typeof progressSchema>;

/** People may cancel their own jobs. Owners and guests may also cancel those of anyone with no more rights. */
export const mayCancel = (by: Sender, { sender }: Job): boolean =>
  by.id === sender.id || (by.role !== "member" && isAtLeast(by.role, sender.role));

export const shortTitle = ({ title }: Job): string => clip(visible(oneLine(title)), SHOWN_TITLE_LENGTH);

export const titleTrust = (jobs: Job[]): "indirect" | undefined =>
  jobs.some((job) => job.untrusted) ? "indirect" : undefined;

/** `Job 3 (command, 12m): npm run build`. */
export const formatJob = (job: Job, now: number): string =>
  `Job ${job.number} (${job.kind}, ${ms(Math.max(1000, now - job.startedAt))}): ${shortTitle(job)}`;
