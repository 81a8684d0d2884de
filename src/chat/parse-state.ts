// Reads a chat's stored state, migrating and validating it.
import { z } from "zod";
import { SetupError } from "../../common/errors.js";
import { isRecord, parseJson } from "../../common/json.js";
import { upgradeRecord } from "../../queue/format.js";
import { APPROVAL_LIFETIME_MS, type ChatState, type Session, sessionSchema, stateSchema } from "./state.js";

/** The fields of format 1 that have changed. All others pass through, and are checked by today's schema. */
const format1 = z.looseObject({
  rhythm: z.unknown().optional(),
  failed: z.looseObject({}).optional(),
  upkeep: z.looseObject({ readyTokens: z.number().optional() }).optional(),
  turn: z.looseObject({ approval: z.looseObject({ expiresAt: z.number() }).optional() }).optional(),
});
type Format1 = z.infer<typeof format1>;

function migratePhase(turn: NonNullable<Format1["turn"]>, isCompacting: boolean): unknown {
  const { approval, approved, begun, awaitsUpkeep, overflowed, order } = turn;
  if (approval)
    return { ...approval, kind: "approval", asked: { at: approval.expiresAt - APPROVAL_LIFETIME_MS, order } };
  if (begun) return { kind: "running", callId: begun };
  if (awaitsUpkeep && isCompacting) return { kind: "awaitingCompaction", overflowed };
  // Only the transcript tells whether calls are open. A tool step that finds none goes on to the model.
  return overflowed ? { kind: "model", overflowed } : { kind: "tools", approved };
}

function migrate({ rhythm, failed, upkeep, turn, ...rest }: Format1): unknown {
  const tokens = upkeep?.readyTokens;
  return {
    ...rest,
    format: 2,
    cacheStats: rhythm,
    compactionFailures: failed && { at: 0, ...failed },
    compaction: upkeep && { ...upkeep, phase: tokens ? { kind: "ready", tokens } : { kind: "preparing" } },
    turn: turn && {
      ...turn,
      phase: migratePhase(turn, Boolean(upkeep && !tokens)),
      task: upgradeRecord(turn.task),
      readUntrusted: turn.tainted,
    },
  };
}

export class DamagedStateError extends SetupError {}

function validated<Value>(schema: z.ZodType<Value>, stored: unknown, chatId: string): Value {
  const { data, error } = schema.safeParse(stored);
  if (!error) return data;
  const field = error.issues[0]?.path.join(".");
  const fault = field ? `its field ${field} is missing or wrong` : "it is no JSON object";
  throw new DamagedStateError(
    `The state of chat ${chatId} in Redis is damaged: ${fault}. Nothing was changed. \`besom restore\` can bring back a backup.`,
  );
}

export function parseState(json: string, chatId: string): ChatState {
  const stored = parseJson(json);
  const isFormat1 = isRecord(stored) && stored.format === undefined;
  return validated(stateSchema, isFormat1 ? migrate(validated(format1, stored, chatId)) : stored, chatId);
}

export const parseSession = (json: string, chatId: string): Session =>
  validated(sessionSchema, parseJson(json), chatId);
