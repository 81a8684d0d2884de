// The one table behind /help and every platform's menu.

import { allowed } from "./allowed.js";
import type { Command } from "./command.js";
import { compact } from "./compact.js";
import { context } from "./context.js";
import { forget } from "./forget.js";
import { help } from "./help.js";
import { memory } from "./memory.js";
import { model } from "./model.js";
import { pair } from "./pair.js";
import { pin, pins, unpin } from "./pins.js";
import { search } from "./search.js";
import { fresh, resume, sessions } from "./sessions.js";
import { status } from "./status.js";
import { stop } from "./stop.js";
import { summary } from "./summary.js";
import { tasks } from "./tasks.js";
import { think } from "./think.js";
import { uncompact } from "./uncompact.js";
import { budget, usage } from "./usage.js";
import { verbose } from "./verbose.js";

export const COMMANDS: readonly Command[] = [
  ...[status, stop, fresh, compact, uncompact, summary, context],
  ...[pin, pins, unpin, search, memory, forget, sessions, resume],
  ...[tasks, usage, verbose, model, think, budget, allowed, pair, help],
];
