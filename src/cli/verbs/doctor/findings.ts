/** A fault keeps besom from working as it is set up. The text of a fault or a warning names the fix. */
export type Finding = { level: "ok" | "note" | "warning" | "fault"; text: string };

/** An error that a check throws is reported as a fault. */
export type Check = AsyncGenerator<Finding>;

export const ok = (text: string): Finding => ({ level: "ok", text });
/** For something that was not checked. */
export const note = (text: string): Finding => ({ level: "note", text });
export const warning = (text: string): Finding => ({ level: "warning", text });
export const fault = (text: string): Finding => ({ level: "fault", text });
