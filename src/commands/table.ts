// The one table behind /help and every platform's menu.

import { allowed } from "./allowed.js";
import { budget } from "./budget.js";
import type { Command } from "./command.js";
import { compact } from "./compact.js";
import { contextCommand } from "./context.js";
import { forget } from "./forget.js";
import { help } from "./help.js";
import { jobsCommand } from "./jobs.js";
import { memory } from "./memory.js";
import { model } from "./model.js";
import { newCommand } from "./new.js";
import { pair } from "./pair.js";
import { pin } from "./pin.js";
import { pins } from "./pins.js";
import { resume } from "./resume.js";
import { retry } from "./retry.js";
import { search } from "./search.js";
import { sessions } from "./sessions.js";
import { status } from "./status.js";
import { stop } from "./stop.js";
import { summary } from "./summary.js";
import { tasks } from "./tasks.js";
import { think } from "./think.js";
import { timezone } from "./timezone.js";
import { uncompact } from "./uncompact.js";
import { undo } from "./undo.js";
import { unpin } from "./unpin.js";
import { usage } from "./usage.js";
import { verbose } from "./verbose.js";

export const COMMANDS: readonly Command[] = [
  ...[status, stop, retry, undo, newCommand, compact, uncompact, summary, contextCommand],
  ...[pin, pins, unpin, search, memory, forget, sessions, resume],
  ...[tasks, jobsCommand, timezone, usage, verbose, model, think, budget, allowed, pair, help],
];
