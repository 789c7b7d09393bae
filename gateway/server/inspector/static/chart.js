// Verdicts over time, as stacked bars.

import { fill, h, set } from "./dom.js";
import { OUTCOMES, count, moment } from "./words.js";

const BARS = 40;
const STEP_SECONDS = [1, 2, 5, 10, 30, 60, 120, 300, 900, 1800, 3600, 10800, 21600, 86400];

/** Draws `rows` on an axis that runs from `first` to `last`, in seconds. */
export function drawChart(figure, rows, first, last) {
  const least = (last - first) / (BARS - 1);
  const step = STEP_SECONDS.find((seconds) => seconds >= least) ?? Math.ceil(least / 86400) * 86400;
  const start = (Math.floor(last / step) - BARS + 1) * step;
  const bars = Array.from({ length: BARS }, () => []);
  for (const row of rows) bars[Math.floor((row.time - start) / step)]?.push(row);
  const peak = Math.max(1, ...bars.map((bar) => bar.length));
  fill(
    figure,
    h("div.bars", bars.map((bar, index) => drawBar(bar, peak, start + index * step))),
    h("figcaption", h("span", moment(start)), h("span", `${stepName(step)} a bar`), h("span", moment(last))),
  );
  set(figure, { "aria-label": `Verdicts since ${moment(start)}: ${summary(rows)}` });
}

function drawBar(rows, peak, start) {
  const parts = tally(rows).map(([outcome, total]) => {
    const part = h(`span.${outcome}`);
    part.style.height = `${(100 * total) / peak}%`;
    return part;
  });
  return set(h("div", parts), { title: `${moment(start)}: ${summary(rows)}` });
}

export function tally(rows) {
  return Object.keys(OUTCOMES)
    .map((outcome) => [outcome, rows.filter((row) => row.outcome === outcome).length])
    .filter(([, total]) => total);
}

function summary(rows) {
  return tally(rows).map(([outcome, total]) => `${total} ${outcome}`).join(", ") || "none";
}

function stepName(seconds) {
  const units = [[86400, "day"], [3600, "hour"], [60, "minute"], [1, "second"]];
  const [size, unit] = units.find(([size]) => seconds >= size);
  return count(seconds / size, unit);
}
