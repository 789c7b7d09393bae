// One exchange: what happened, where, and what to do about it.

import { copyable, h, prose, set } from "./dom.js";
import { sign } from "./list.js";
import { timeline } from "./timeline.js";
import { count, duration, moment, number, outcomeLabel } from "./words.js";

export function detailOf({ row, decision, calls, advice, recording }, about) {
  return [
    heading(row, decision),
    decision.warnings.length && section("Warnings", h("ul.warnings.warned", decision.warnings.map((each) => h("li", each)))),
    calls.length && section(count(calls.length, "call"), batch(calls, decision, recording)),
    recording?.outputs?.length && section("Structured output", recording.outputs.map((each) => h("div.call", panes("Text", each)))),
    !recording && (calls.length || decision.offset >= 0) && h("p.hint", prose(whyNoArguments(about))),
    recording?.error && h("p.hint", `The recording cannot be shown: ${recording.error}`),
    advice && section("What to do", h("p", prose(advice.text)), h("div.settings", advice.settings.map(setting))),
    section("Timeline", timeline(decision)),
    recording?.command && section("Replay it offline", copyable(recording.command)),
    section("Details", facts("facts", particulars(row, decision))),
  ];
}

/** Scrolls each pane to its mark, once the panes are on the page. */
export function revealMarks(root) {
  for (const mark of root.querySelectorAll("pre mark")) {
    const pane = mark.parentNode;
    pane.scrollTop = mark.offsetTop - pane.clientHeight / 2;
  }
}

const section = (title, ...content) => h("section", h("h3", title), content);

function heading(row, decision) {
  const where = {
    Tool: decision.tool,
    Pointer: decision.pointer === "" ? "(the root)" : decision.pointer,
    Keyword: decision.keyword,
    Rule: decision.rule,
    Byte: decision.offset?.toLocaleString("en"),
  };
  return h(
    `header.${row.outcome}`,
    h("h2", sign(row), outcomeLabel(row), decision.reason && h("code", decision.reason)),
    h("p.sentence", sentence(decision)),
    decision.mode === "observe" && h("p.hint", "The gateway is only observing, so the client got every byte."),
    facts("where", where),
  );
}

function sentence({ verdict, message, reason, calls, warnings }) {
  if (message) {
    const cause = message.replace(`callgate: ${reason}: `, "");
    return `${cause[0].toUpperCase()}${cause.slice(1)}.`;
  }
  if (verdict === "relayed") return "Passed on unjudged: an error status, or an endpoint that makes no calls.";
  if (verdict === "abandoned") return "The client left before the verdict.";
  if (warnings.length) return "The response was let through, with warnings.";
  return calls ? "Every call arrived whole, was offered and fits its schema." : "The response passed, with no calls.";
}

function batch(calls, decision, recording) {
  return calls.map((call, position) => {
    const [kind, words] = callVerdict(call, position, decision);
    const shown = recording?.calls?.[position];
    const title = h("h4", h("code", call.name || "(no name)"), h(`span.tag.${kind}`, words));
    return h("div.call", title, shown && panes("Arguments", shown, kind !== "refused" && calls.length > 1));
  });
}

function callVerdict(call, position, decision) {
  if (decision.call === position) return ["refused", decision.reason];
  if (call.reason) return ["warned", `warned: ${call.reason}`];
  if (decision.verdict === "allowed") return ["allowed", "passed"];
  if (decision.mode === "observe") return ["relayed", "forwarded"];
  return ["relayed", decision.verdict === "refused" ? "withheld with its batch" : "not delivered"];
}

function panes(title, { text, schema }, isBrief) {
  const pane = (caption, excerpt) => h("figure", h("figcaption", caption), marked(caption, excerpt));
  return h(`div.panes${isBrief ? ".brief" : ""}`, pane(title, text), schema && pane("Schema", schema));
}

function marked(label, { skipped_before, before, mark, after, skipped_after }) {
  const skipped = (total) => total && h("i", ` … ${count(total, "character")} … `);
  const highlight = mark === "" ? h("mark.end", "ends here") : mark && h("mark", mark);
  const isEmpty = !(before || highlight || after);
  const pane = h("pre", skipped(skipped_before), before, highlight, after, skipped(skipped_after), isEmpty && h("i", "empty"));
  return set(pane, { role: "group", "aria-label": label });
}

const setting = ({ purpose, toml }) => h("div", h("p.hint", purpose), copyable(toml));

function whyNoArguments({ record_mode }) {
  const remedy = {
    refused: "Only refusals are recorded: add `--record-mode all` to keep the rest.",
    all: "This exchange has none.",
  };
  return `Arguments are shown only from recordings. ${remedy[record_mode] ?? "Start the gateway with `--record DIR` to keep them."}`;
}

function particulars(row, { usage, timings, ...decision }) {
  const tokens = Object.entries(usage ?? {}).map(([name, total]) => `${number(total)} ${name.replace("put_tokens", "")}`);
  return {
    Time: moment(row.time),
    Model: decision.model,
    Upstream: decision.upstream,
    Dialect: decision.dialect,
    "HTTP status": decision.status?.toString(),
    Attempt: (decision.attempt > 1 || decision.retried) && String(decision.attempt),
    Tokens: tokens.join(", "),
    "Time added": timings.added && duration(timings.added),
    ID: decision.id,
    Trace: decision.traceparent,
  };
}

function facts(kind, values) {
  const known = Object.entries(values).filter(([, value]) => value);
  return known.length && h(`dl.${kind}`, known.map(([name, value]) => h("div", h("dt", name), h("dd", value))));
}
