/**
 * Fits texts into one budget: short ones stay whole, and the long ones share what is left. `write` puts one within its
 * share. The results come in the order given.
 */
export function shareOut<Each extends { text: string }>(
  all: readonly Each[],
  budget: number,
  size: (text: string) => number,
  write: (each: Each, share: number) => string,
): string[] {
  const fitted = new Map<Each, string>();
  let left = budget;
  for (const each of all.toSorted((a, b) => size(a.text) - size(b.text))) {
    const text = write(each, Math.max(0, Math.floor(left / (all.length - fitted.size))));
    fitted.set(each, text);
    left -= size(text);
  }
  return all.map((each) => fitted.get(each) ?? "");
}
