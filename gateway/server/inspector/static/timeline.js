// What was forwarded, held and cancelled, on one time axis.

import { h } from "./dom.js";
import { count, duration, number } from "./words.js";

export function timeline(decision) {
  const total = decision.timings.verdict || 1;
  const rows = steps(decision).map(({ kind, label, from, to, note }) => {
    const bar = h(`span.${kind}.${to === undefined ? "point" : "span"}`);
    bar.style.left = `${(100 * from) / total}%`;
    if (to !== undefined) bar.style.width = `${(100 * (to - from)) / total}%`;
    const when = to === undefined ? `at ${duration(from)}` : duration(to - from);
    return h("li", h("b", label), h("span.note", note), h("span.track", bar), h("span.when", when));
  });
  return h("ol.timeline", rows);
}

function steps(decision) {
  const { headers, first_shown: shown, held_from: heldFrom, verdict: end = 0 } = decision.timings;
  const { bytes_received: received, bytes_forwarded: forwarded } = decision;
  const waited = headers === undefined ? "no answer came" : "for the upstream's headers";
  const found = [{ kind: "relayed", label: "Waited", from: 0, to: headers ?? end, note: waited }];
  const last = { kind: decision.verdict, from: end, ...ending(decision) };
  if (headers === undefined) return decision.reason === "unsupported_endpoint" ? [last] : [...found, last];
  const forwarding = { kind: "allowed", label: "Forwarded" };
  if (decision.mode === "observe" || decision.verdict === "relayed") {
    return [...found, { ...forwarding, from: headers, to: end, note: "every byte, as it came" }];
  }
  if (forwarded) {
    const from = shown ?? end;
    found.push({ ...forwarding, from, to: Math.max(from, heldFrom ?? end), note: count(forwarded, "byte") });
  }
  if (received > forwarded) {
    const from = heldFrom ?? (forwarded ? end : headers);
    found.push({ kind: "held", label: "Held", from, to: end, note: count(received - forwarded, "byte") });
  }
  if (decision.cancelled_early) {
    const note = `the upstream, at byte ${number(decision.at_byte ?? received)}`;
    found.push({ kind: "refused", label: "Cancelled", from: end, note });
  }
  return [...found, last];
}

function ending({ verdict, retried, status }) {
  if (verdict === "allowed") return { label: "Released", note: "all that was held" };
  if (verdict === "abandoned") return { label: "Abandoned", note: "the client left" };
  if (retried) return { label: "Retried", note: "the client saw none of it" };
  return { label: "Refused", note: status >= 400 ? `with HTTP ${status}` : "with an error in the stream" };
}
