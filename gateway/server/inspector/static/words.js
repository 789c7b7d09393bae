// How numbers, times and verdicts are written.

export const number = (value) => value.toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export function duration(milliseconds) {
  if (milliseconds >= 1000) return `${(milliseconds / 1000).toFixed(1)} s`;
  return `${milliseconds.toFixed(milliseconds < 10 ? 1 : 0)} ms`;
}

export function moment(seconds) {
  const date = new Date(seconds * 1000);
  const time = date.toLocaleTimeString([], { hourCycle: "h23" });
  if (date.toDateString() === new Date().toDateString()) return time;
  return `${date.toLocaleDateString([], { month: "short", day: "numeric" })} ${time}`;
}

/** What the page filters and colours by: a verdict, with warned batches set apart from the allowed. */
export const OUTCOMES = {
  allowed: { label: "Allowed", sign: "✓" },
  refused: { label: "Refused", sign: "✕" },
  warned: { label: "Warned", sign: "!" },
  relayed: { label: "Relayed", sign: "→" },
  abandoned: { label: "Abandoned", sign: "–" },
};

export function outcomeLabel({ outcome, mode }) {
  return outcome === "refused" && mode === "observe" ? "Would be refused" : OUTCOMES[outcome].label;
}
