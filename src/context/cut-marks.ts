// Marks where a start-up file, a day's notes or the list of skills was cut to fit the prompt.

export const cutMark = (path: string): string => `[Cut here: the rest is in ${path}]`;

/** The paths that the marks in a prompt name. */
export const cutPaths = (notes: string): string[] => [
  ...new Set([...notes.matchAll(/^\[Cut here: the rest is in (.+)\]$/gm)].flatMap(([, path]) => path ?? [])),
];
