/** Controls, direction marks, blanks that look like a space, and all else that a reader cannot see. */
const HIDDEN = /(?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;

/** The text for an approval, in which nothing can hide or change places. */
export const visible = (text: string): string =>
  text.replace(HIDDEN, (hidden) => `⟦U+${hidden.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}⟧`);
