// The list of exchanges. A row is made once and left in place, so focus and scrolling survive new traffic.

import { byId, h, set } from "./dom.js";
import { OUTCOMES, moment, outcomeLabel } from "./words.js";

const items = new WeakMap();

export function drawList(rows, source, chosenKey) {
  const list = byId("rows");
  const wanted = rows.map((row) => items.get(row) ?? items.set(row, item(row, source)).get(row));
  const kept = new Set(wanted);
  for (const each of [...list.children]) if (!kept.has(each)) each.remove();
  const tabStop = Math.max(0, rows.findIndex((row) => row.key === chosenKey));
  let next = list.firstChild;
  wanted.forEach((each, index) => {
    if (each === next) next = next.nextSibling;
    else list.insertBefore(each, next);
    const isChosen = rows[index].key === chosenKey;
    set(each.firstChild, { "aria-current": isChosen, tabindex: index === tabStop ? 0 : -1 });
  });
}

export const currentLink = () => byId("rows").querySelector("[tabindex='0']");

/** The link that a key moves to from `link`, if any. */
export function neighbour(link, key) {
  const item = link.parentNode;
  const { firstChild: Home, lastChild: End } = item.parentNode;
  const [above, below] = [item.previousSibling, item.nextSibling];
  return { ArrowUp: above, k: above, ArrowDown: below, j: below, Home, End }[key]?.firstChild;
}

export function sign(row) {
  const element = h(`span.sign.${row.outcome}`, OUTCOMES[row.outcome].sign);
  return set(element, { role: "img", "aria-label": outcomeLabel(row), title: outcomeLabel(row) });
}

function item(row, source) {
  const notes = [
    row.model || row.upstream,
    row.mode === "observe" && "observed",
    row.retried && "retried",
    row.outcome === "relayed" && `HTTP ${row.status}`,
  ];
  const link = h(
    `a.${row.outcome}`,
    sign(row),
    row.tools.length ? h("span.tools", row.tools.join(", ")) : h("span.tools.none", withoutCalls(row)),
    h("time", moment(row.time)),
    h("span.notes", notes.filter(Boolean).join(" · ")),
    h("span.reason", row.reasons[0]),
  );
  return h("li", set(link, { href: `#${source}/${encodeURIComponent(row.key)}` }));
}

function withoutCalls(row) {
  return { relayed: "Not judged", abandoned: "The client left" }[row.outcome] ?? "No calls";
}
