// The verdict buttons and the three menus. They are updated in place, so that new traffic takes no focus.

import { tally } from "./chart.js";
import { byId, fill, h, set } from "./dom.js";
import { OUTCOMES, number } from "./words.js";

const MENUS = {
  reason: (row) => row.reasons,
  model: (row) => [row.model],
  tool: (row) => row.tools,
};
const ALWAYS_SHOWN = ["", "allowed", "refused"];

export class Filters {
  outcome = "";
  #buttons = new Map();

  constructor(onChange) {
    for (const [outcome, { label }] of [["", { label: "All" }], ...Object.entries(OUTCOMES)]) {
      const button = set(h(`button.${outcome || "all"}`, h("span", label), h("b")), { type: "button" });
      button.onclick = () => {
        this.outcome = this.outcome === outcome ? "" : outcome;
        onChange();
      };
      this.#buttons.set(outcome, button);
    }
    fill(byId("verdicts"), [...this.#buttons.values()]);
    for (const name of Object.keys(MENUS)) byId(name).onchange = onChange;
  }

  clear() {
    this.outcome = "";
    for (const name of Object.keys(MENUS)) byId(name).value = "";
  }

  /** Brings the controls up to date with `rows`, and returns those that pass. */
  apply(rows) {
    let passing = rows;
    for (const [name, valuesOf] of Object.entries(MENUS)) {
      const chosen = offer(byId(name), rows.flatMap(valuesOf));
      if (chosen) passing = passing.filter((row) => valuesOf(row).includes(chosen));
    }
    const totals = new Map([["", passing.length], ...tally(passing)]);
    for (const [outcome, button] of this.#buttons) {
      const isChosen = outcome === this.outcome;
      set(button, { "aria-pressed": isChosen }).lastChild.textContent = number(totals.get(outcome) ?? 0);
      button.hidden = !(isChosen || totals.has(outcome) || ALWAYS_SHOWN.includes(outcome));
    }
    return passing.filter((row) => !this.outcome || row.outcome === this.outcome);
  }
}

function offer(menu, found) {
  const chosen = menu.value;
  const values = [...new Set(["", chosen, ...found])].sort();
  if (values.length !== menu.length || values.some((value, index) => value !== menu[index].value)) {
    fill(menu, values.map((value) => new Option(value || `Any ${menu.id}`, value)));
    menu.value = chosen;
  }
  menu.classList.toggle("chosen", Boolean(chosen));
  return chosen;
}
