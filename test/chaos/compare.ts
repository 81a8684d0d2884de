// What the checker's parts share.
import type { ChatEvidence } from "./evidence.js";

export type Report = (problem: string) => void;

export const entriesOf = ({ sessions }: ChatEvidence) => sessions.flatMap(({ entries }) => entries);
export const callsOf = (entry) =>
  entry.kind === "assistant" ? entry.content.filter(({ type }) => type === "call") : [];

/** Reports unless `found` is exactly `wanted`. */
export function compare(what: string, found: unknown[], wanted: unknown[], report: Report): void {
  const lost = wanted.filter((item) => !found.includes(item));
  const doubled = found.filter((item, index) => found.indexOf(item) !== index);
  const foreign = found.filter((item) => !wanted.includes(item));
  if (lost.length) report(`${what} lost: ${lost}`);
  if (doubled.length) report(`${what} doubled: ${doubled}`);
  if (foreign.length) report(`${what} that should not be there: ${foreign}`);
  if (!lost.length && !doubled.length && !foreign.length && `${found}` !== `${wanted}`) report(`${what} out of order`);
}
