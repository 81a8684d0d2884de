import { plain } from "../chat/batch.js";
import { setAsideKey } from "../chat/keys.js";
import { endInFailure, leaveRequest } from "./close.js";
import type { Desk } from "./desk.js";

const KEPT = 50;
const TOLD = "⚠️ I had to set this aside: working on it crashed me several times. Please try it another way.";

export type SetAside = { at: number; from: string; text: string };

/** Gives up on the open turn, or else on the item at the head of the inbox, and tells whoever sent it. */
export async function setAside(desk: Desk): Promise<void> {
  const { chat } = desk;
  const { turn } = chat.state;
  const [item] = chat.lease.items;
  let record: Omit<SetAside, "at"> | undefined;
  if (turn) {
    const asked = chat.view.items.findLast((each) => each.kind === "user");
    record = { from: turn.asker.name, text: asked?.entry.text ?? "" };
    endInFailure(desk, TOLD);
    leaveRequest(desk, "The request above kept crashing the system, and was given up. Do not resume it.");
  } else if (item) {
    const { value } = item;
    if ("sender" in value) {
      const text = "text" in value ? value.text : value.kind === "command" ? `/${value.name} ${value.argument}` : "";
      record = { from: value.sender.name, text };
      chat.say(value.address, { ...plain(TOLD), settles: [value.id] });
    }
    chat.done(item);
  }
  if (record) {
    const key = setAsideKey(chat.id);
    chat.write(["LPUSH", key, JSON.stringify({ ...record, at: Date.now() })], ["LTRIM", key, 0, KEPT - 1]);
  }
  await chat.commit();
  desk.log.error("set aside work that kept crashing the worker");
  desk.runtime.meter({ kind: "failure", of: "set-aside" });
}
