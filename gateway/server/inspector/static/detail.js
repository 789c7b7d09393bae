// One exchange: what happened, where, and what to do about it.

import { copyable, h, prose, set } from "./dom.js";
import { sign } from "./list.js";
import { timeline } from "./timeline.js";
import { count, duration, moment, number, outcomeLabel } from "./words.js";

export function detailOf({ row, decision, calls, advice, recording }, about) {
  const warnings = decision.warnings.map((each) => h("li", each));
  return [
    heading(row, decision),
    warnings.length && section("Warnings", h("ul.warnings.warned", warnings)),
    calls.length && section(count(calls.length, "call"), batch(calls, decision, recording)),
    recording?.outputs?.length && section("Structured output", outputs(recording.outputs, decision)),
    !recording && (calls.length || decision.offset >= 0) && h("p.hint", prose(whyNoArguments(about))),
    recording?.error && h("p.hint", `The recording cannot be shown: ${recording.error}`),
    advice && section("What to do", h("p", prose(advice.text)), h("div.settings", advice.settings.map(setting))),
    section("Timeline", timeline(decision)),
    recording?.command && section("Replay it offline", copyable(recording.command)),
    section("Details", facts("facts", particulars(row, decision))),
  ];
}

/** Once the panes are on the page, scrolls each long one to its mark, and lets the keyboard scroll it. */
export function revealMarks(root) {
  for (const pane of root.querySelectorAll(".panes pre")) {
    if (pane.scrollHeight > pane.clientHeight) pane.tabIndex = 0;
    pane.scrollTop = (pane.querySelector("mark")?.offsetTop ?? 0) - pane.clientHeight / 2;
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
    decision.mode === "observe" && h("p.hint", observing(decision)),
    facts("where", where),
  );
}

function observing({ reason }) {
  const unjudged = reason ? " Judging stops at the first fault, so any later calls are not listed." : "";
  return `The gateway is only observing, so it held nothing back.${unjudged}`;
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
    const isBystander = calls.length > 1 && !["refused", "warned"].includes(kind);
    const wasStopped = decision.cancelled_early && position === calls.length - 1;
    // What a rule or validator objects to is not in the tool's schema.
    const schema = !isBystander && !decision.rule && shown?.schema;
    return h("div.call", title, shown && panes("Arguments", shown.text, schema, wasStopped));
  });
}

function outputs(shown, { cancelled_early }) {
  return shown.map(({ text, schema }) => h("div.call", panes("Text", text, schema, cancelled_early)));
}

function callVerdict(call, position, decision) {
  if (decision.call === position) return ["refused", decision.reason];
  if (call.reason) return ["warned", `warned: ${call.reason}`];
  if (decision.verdict === "allowed") return ["allowed", "passed"];
  if (decision.mode === "observe") return ["relayed", "forwarded"];
  return ["relayed", decision.call >= 0 ? "withheld with its batch" : "withheld"];
}

function panes(title, text, schema, wasStopped) {
  const pane = (caption, excerpt) => h("figure", h("figcaption", caption), marked(caption, excerpt));
  const caption = wasStopped ? `${title}, up to the cancellation` : title;
  return h("div.panes", pane(caption, text), schema && pane("Schema", schema));
}

function marked(label, { skipped_before, before, mark, after, skipped_after }) {
  const skipped = (total) => total && h("i", ` … ${count(total, "character")} … `);
  const highlight = mark === "" ? h("mark.end", "ends here") : mark && h("mark", mark);
  const parts = [skipped(skipped_before), before, highlight, after, skipped(skipped_after)];
  return set(h("pre", parts.some(Boolean) ? parts : h("i", "empty")), { role: "group", "aria-label": label });
}

const setting = ({ purpose, toml }) => h("div", h("p.hint", purpose), copyable(toml));

function whyNoArguments({ record_mode }) {
  const remedy = {
    refused: "Only refusals are recorded: add `--record-mode all` to keep the rest.",
    all: "This exchange has none.",
  };
  const start = "Start the gateway with `--record DIR` to keep them.";
  return `Arguments are shown only from recordings. ${remedy[record_mode] ?? start}`;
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
