// What the page says while it has nothing to list.

import { copyable, h, prose } from "./dom.js";

export function welcome(source, about) {
  if (source === "recordings") {
    const advice = "Make some with `callgate run --record DIR -- COMMAND`, then start the gateway again.";
    return [h("h2", "No recordings"), h("p", prose(advice))];
  }
  const urls = Object.entries(about.base_paths).map(([name, path]) =>
    h("div", h("dt", name), h("dd", copyable(location.origin + path))),
  );
  return [
    h("h2", "Waiting for the first request"),
    h("p", "Give your SDK a base URL from this list. Each response then appears here, with its verdict and the reason."),
    h("dl", urls),
    h("p.hint", prose("No agent to hand? `callgate demo --serve` fills this page, and needs no key.")),
  ];
}
