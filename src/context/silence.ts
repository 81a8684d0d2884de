const SILENCE = "NO_REPLY";

/** Models like to set the marker in bold or code, or end it with a full stop. */
const bare = (text: string): string =>
  text
    .replace(/^[\s*`]+/, "")
    .slice(0, 40)
    .replace(/[\s*`.]+$/, "");

export const isSilent = (text: string): boolean => text.trim().length <= 40 && bare(text) === SILENCE;

/** Whether text that is still streaming may yet turn out to be the marker. */
export const mayBeSilent = (text: string): boolean => text.trim().length <= 40 && SILENCE.startsWith(bare(text));
