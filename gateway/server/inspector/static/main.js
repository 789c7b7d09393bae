// The page's state. The address says what is shown: #SOURCE or #SOURCE/KEY.

import { drawChart } from "./chart.js";
import { detailOf, revealMarks } from "./detail.js";
import { byId, fill, h, set } from "./dom.js";
import { Filters } from "./filters.js";
import { currentLink, drawList, neighbour } from "./list.js";
import { welcome } from "./welcome.js";
import { count } from "./words.js";

const POLL_MILLISECONDS = 1000;
const PAGE_ROWS = 200;

const rows = { exchanges: null, recordings: null }; // newest first, once loaded
const filters = new Filters(() => draw(true));
let about, now;
let cursor = "";
let limit = PAGE_ROWS;
let shown = {}; // the source and key in the detail pane
let welcomed = null;
let trouble = "";
let unreadable = []; // why some recordings are not listed

async function api(path) {
  // Not relative to the document: fetch refuses an address that holds a password.
  const response = await fetch(`${location.origin}${location.pathname}api/${path}`);
  const body = await response.json();
  if (!response.ok) throw new Error(body.error.message);
  return body;
}

function place() {
  const [source, key] = location.hash.slice(1).split("/");
  const isRecorded = about.replaying && source !== "exchanges";
  return { source: isRecorded ? "recordings" : "exchanges", key: new URLSearchParams(`k=${key ?? ""}`).get("k") };
}

async function refresh() {
  const news = await api(`exchanges?after=${cursor}`);
  if (news.about) {
    about = news.about;
    [rows.exchanges, rows.recordings, welcomed, shown] = [[], null, null, {}];
  }
  rows.exchanges = [...news.rows, ...rows.exchanges].slice(0, about.capacity);
  ({ cursor, now } = news);
  if (about.replaying && !rows.recordings) {
    ({ rows: rows.recordings, problems: unreadable } = await api("recordings"));
  }
}

async function poll() {
  if (!document.hidden || !about) {
    trouble = await refresh().then(
      () => "",
      (error) => (error instanceof TypeError ? "The gateway is not answering" : error.message),
    );
    drawStatus();
    if (about) draw(false);
  }
  setTimeout(poll, POLL_MILLISECONDS);
}

function drawStatus() {
  const [tone, words] = status();
  const element = set(byId("status"), { class: tone, title: words });
  if (element.textContent !== words) element.textContent = words;
}

function status() {
  if (trouble) return ["refused", trouble];
  if (place().source === "exchanges") return ["allowed", "Live"];
  if (unreadable.length) return ["warned", `${count(unreadable.length, "recording")} left out: ${unreadable[0]}`];
  return ["relayed", count(rows.recordings?.length ?? 0, "recording")];
}

/** `follow` says that the user has changed the filters, so a pane that they did not choose may change. */
function draw(follow) {
  const { source, key } = place();
  const all = rows[source] ?? [];
  drawFrame(source, all.length === 0);
  document.body.classList.toggle("reading", Boolean(key));
  if (!all.length) return;
  const passing = filters.apply(all);
  drawChart(byId("chart"), passing, all.at(-1).time, source === "exchanges" ? now : all[0].time);
  const suggested = passing.find((row) => row.outcome === "refused") ?? passing[0];
  const standing = !follow && shown.source === source && shown.key;
  // A bare x-callgate-id stands for its last attempt.
  const chosen = key ? (all.find((row) => row.id === key)?.key ?? key) : standing || suggested?.key;
  drawList(passing.slice(0, limit), source, chosen);
  byId("no-match").hidden = passing.length > 0;
  byId("more").hidden = passing.length <= limit;
  if (chosen && (shown.source !== source || shown.key !== chosen)) open(source, chosen);
}

function drawFrame(source, isEmpty) {
  byId("sources").hidden = !about.replaying;
  for (const link of byId("sources").children) set(link, { "aria-current": link.dataset.source === source });
  byId("main").hidden = isEmpty;
  byId("welcome").hidden = !isEmpty;
  if (isEmpty && welcomed !== source) fill(byId("welcome"), welcome((welcomed = source), about));
}

async function open(source, key) {
  const wanted = (shown = { source, key });
  const content = await api(`${source}/${encodeURIComponent(key)}`)
    .then((detail) => detailOf(detail, about))
    .catch((error) => h("p.aside", error.message));
  if (shown !== wanted) return;
  const pane = fill(byId("detail"), set(h("a.back", "← All exchanges"), { href: `#${source}` }), content);
  pane.scrollTop = 0;
  revealMarks(pane);
}

const isSideBySide = () => matchMedia("(width >= 900px)").matches;

addEventListener("hashchange", () => {
  if (!about) return;
  drawStatus();
  draw(false);
  if (isSideBySide()) return;
  revealMarks(byId("detail"));
  (place().key ? byId("detail") : currentLink())?.focus();
});

document.body.onkeydown = (event) => {
  // Until something has the focus, the keys start from the list's current row.
  const from = event.target === document.body ? currentLink() : event.target.closest("#rows a");
  if (!from?.offsetParent || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === "Enter" && isSideBySide()) setTimeout(() => byId("detail").focus());
  const link = neighbour(from, event.key);
  if (!link) return;
  event.preventDefault();
  link.focus();
  if (isSideBySide()) location.replace(link.hash);
};

byId("detail").onkeydown = (event) => {
  if (event.key !== "Escape") return;
  if (isSideBySide()) currentLink()?.focus();
  else location.hash = place().source;
};

byId("clear").onclick = () => {
  filters.clear();
  draw(true);
  currentLink().focus();
};

byId("more").firstChild.onclick = () => {
  limit += PAGE_ROWS;
  draw(false);
};

poll();
