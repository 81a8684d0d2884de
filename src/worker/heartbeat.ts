// The heartbeat lane's drain: decides whether a check is due, runs it, and posts what it found.

import { descriptorOf } from "../../bots/platforms.js";
import { HOUR_MS, localTime, zonedTime } from "../../common/dates.js";
import { SetupError } from "../../common/errors.js";
import { clip } from "../../common/text.js";
import type { ChatLease } from "../../queue/lease.js";
import { readChecklist, runHeartbeat } from "../agent/heartbeat.js";
import { withoutLostGrants } from "../chat/grants.js";
import { timeZoneOf } from "../chat/state.js";
import { Batch } from "../chat/store/batch.js";
import type { AgentSettings } from "../config/agent.js";
import { enclose, frame } from "../context/frames.js";
import { scrubText } from "../memory/forget/scrub.js";
import { PROFILE_FILE } from "../memory/notes/note.js";
import { startupFiles } from "../memory/notes/startup.js";
import { AccountError, ModelError } from "../model/errors.js";
import { notesBudget } from "../requests/prefix.js";
import { profileOf } from "../requests/profile.js";
import { BudgetError } from "../usage/port.js";
import type { WorkerServices } from "./services.js";
import { claimHeartbeat, saveHeartbeat } from "./store.js";

/** A chat that nobody has written to for this long costs nothing more until somebody does. */
const IDLE_AFTER_MS = 36 * HOUR_MS;
const DEADLINE_MS = 120_000;

function isWithinHours(at: number, { heartbeat }: AgentSettings, timeZone: string): boolean {
  const [start, end] = [heartbeat.activeHours.start.padStart(5, "0"), heartbeat.activeHours.end.padStart(5, "0")];
  const time = localTime(at, timeZone).slice(-5);
  return start < end ? time >= start && time < end : time >= start || time < end;
}

/** Resolves to the time of the next heartbeat. A chat's next message starts heartbeats that have ended. */
export async function drainHeartbeat(services: WorkerServices, lease: ChatLease<never>): Promise<number | undefined> {
  const { bus, home, store, workerStore, memory, roleNow } = services;
  const state = await store.state(lease.chatId);
  const now = Date.now();
  if (!state?.payer || descriptorOf(state.chat.platform).isLocal || now - state.activeAt > IDLE_AFTER_MS)
    return undefined;
  state.chat = withoutLostGrants(state, services.settings);
  const { chat } = state;
  const role = await roleNow(state.payer, chat);
  if (!role) return undefined;
  const workspace = home.workspace(chat);
  const deadline = AbortSignal.timeout(DEADLINE_MS);
  const batch = new Batch(bus, lease);
  let next: number | undefined;
  try {
    const profile = await profileOf(services, state);
    const { settings, heartbeatMs, limits, model } = profile;
    if (!heartbeatMs) return undefined;
    next = now + heartbeatMs;
    const timeZone = timeZoneOf(state, services.settings);
    const checklist = isWithinHours(now, settings, timeZone) && (await readChecklist(workspace, limits.summaryBudget));
    if (!checklist) return next;
    const last = await workerStore.lastHeartbeat(chat);
    if (Math.abs(now - last.at) < heartbeatMs * 0.9) return next;
    batch.write(claimHeartbeat(chat, now));
    await batch.commit();

    const { hides } = await memory.forgotten(workspace, chat.id);
    const time = zonedTime(now, timeZone);
    const brief = [
      await startupFiles(workspace, notesBudget(limits) / 2, ["SOUL.md", "USER.md", PROFILE_FILE]),
      frame("file", checklist, { name: "HEARTBEAT.md" }),
      last.said && frame("already-told", scrubText(last.said, hides)),
      enclose("notice", `It is ${time}.`),
    ];
    // A local server is given the time that its speed needs.
    const signal = model.traits.localServer ? lease.signal : AbortSignal.any([lease.signal, deadline]);
    const { text, untrusted, hasRead } = await runHeartbeat(
      services,
      { state, profile, payer: { ...state.payer, role }, signal },
      { text: brief.filter(Boolean).join("\n"), untrusted: last.isUntrusted || undefined },
    );
    if (!text) return next;
    const told = `At ${time}, after a periodic check, you told the user: ${clip(text, 2000)}`;
    batch.post(chat.platform, chat.address, { kind: "text", format: "markdown", text });
    batch.stage(bus.lane("inbox"), { kind: "note", text: told, untrusted });
    batch.write(...saveHeartbeat(chat.id, told, hasRead));
    await batch.commit();
  } catch (error) {
    if (error instanceof AccountError || error instanceof SetupError) return undefined;
    if (!(error instanceof ModelError || error instanceof BudgetError || deadline.aborted)) throw error;
  }
  return next;
}
