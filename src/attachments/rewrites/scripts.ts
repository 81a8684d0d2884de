const PLAIN = "0123456789+-−=()";
const [RAISED, LOWERED] = ["⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾", "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎"];

/** A superscript or subscript in plain text. Without a mark, 10² would read as 102. */
export function scripted(text: string, isRaised: boolean): string {
  if (/^[\d+\-−=()\s,]*$/.test(text)) {
    return text.replace(/./g, (plain) => (isRaised ? RAISED : LOWERED)[PLAIN.indexOf(plain)] ?? plain);
  }
  const needsNoMark = !/[\p{L}\d]/u.test(text) || /^(st|nd|rd|th)\s*$/.test(text);
  return needsNoMark ? text : `${isRaised ? "^" : "_"}(${text})`;
}
