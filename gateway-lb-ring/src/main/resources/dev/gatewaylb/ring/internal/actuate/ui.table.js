// The table of instances.

import { highlight } from "./ui.circle.js";
import { $, badge, bar, count, el, fill, percent, whole } from "./ui.dom.js";
import { STATES, countdown, named, seats, stateBadge, tint, verdict } from "./ui.instance.js";
import { view } from "./ui.state.js";
import { openStop } from "./ui.stop.js";

const PAGE_SIZE = 50;
const collator = new Intl.Collator("en", { numeric: true });
const rows = new Map();
let sort = { by: "state", descending: false };
let limit = PAGE_SIZE;

export function forgetRows() {
  limit = PAGE_SIZE;
  rows.clear();
  $("rows").replaceChildren();
}

function withRates({ service, instances }) {
  const before = new Map(view.previous?.services[service]?.instances.map(each => [each.instance, each.answers]));
  const seconds = (Date.parse(view.state.time) - Date.parse(view.previous?.time)) / 1000;
  return instances.map(each => ({
    ...each,
    rate: before.has(each.instance) && seconds > 0 ? Math.max(0, each.answers - before.get(each.instance)) / seconds : null,
  }));
}

function compare(a, b) {
  const { by, descending } = sort;
  const value = each => by === "state" ? Object.keys(STATES).indexOf(each.state) : each[by] ?? 0;
  const byName = collator.compare(a.instance, b.instance);
  return (descending ? -1 : 1) * (by === "instance" ? byName : value(a) - value(b)) || byName;
}

export function showInstances() {
  const instances = withRates(view.service);
  const wanted = $("filter").value.trim().toLowerCase();
  const matching = instances.filter(each => [each.instance, each.address, each.state, each.version].join(" ").toLowerCase().includes(wanted));
  const shown = matching.sort(compare).slice(0, limit);
  const most = field => instances.reduce((max, each) => Math.max(max, each[field] ?? 0), 0);
  const scale = { share: most("share"), rate: most("rate") };
  // Rows are kept and moved, so that a refresh steals neither a click nor the focus.
  const kept = new Set(shown.map(each => each.instance));
  for (const [instance, row] of rows) {
    if (!kept.has(instance) && rows.delete(instance)) row.remove();
  }
  shown.forEach((each, i) => {
    const row = rowOf(each.instance);
    fillRow(row, each, scale);
    if ($("rows").children[i] !== row) $("rows").insertBefore(row, $("rows").children[i] ?? null);
  });
  fill($("states"), ...Object.entries(STATES).map(([state, tone]) => {
    const number = instances.filter(each => each.state === state).length;
    return number > 0 && el("li", "", badge(`${whole(number)} ${state}`, tone));
  }));
  $("more").hidden = shown.length === matching.length;
  $("shown").textContent = shown.length === instances.length ? "" : `${whole(shown.length)} of ${count(instances.length, "instance")}`;
  for (const button of document.querySelectorAll("[data-sort]")) {
    button.parentNode.ariaSort = button.dataset.sort !== sort.by ? null : sort.descending ? "descending" : "ascending";
  }
}

function rowOf(instance) {
  if (!rows.has(instance)) {
    const cell = (label, className) => {
      const node = el("td", className);
      node.dataset.label = label;
      return node;
    };
    const button = el("button", "");
    button.onclick = () => openStop(instance);
    const row = tint(el("tr", "", el("td", ""), el("td", ""), cell("Weight", "number"), cell("Share", ""), cell("Requests/s", ""),
      cell("In flight", "number"), cell("Pins", "number"), el("td", "last", button)), instance);
    row.onpointerenter = () => highlight(instance);
    row.onpointerleave = () => highlight(null);
    rows.set(instance, row);
  }
  return rows.get(instance);
}

function fillRow(row, each, scale) {
  const [name, state, weight, share, rate, inFlight, pins, stop] = row.children;
  fill(name, named(each.instance), each.version && badge(each.version, "version"), each.address !== each.instance && el("small", "", each.address));
  fill(state, stateBadge(each), countdown(each, view.receivedAt));
  fill(weight, String(each.weight));
  fill(share, bar(percent(each.share), each.share / scale.share));
  fill(rate, bar(each.rate == null ? "–" : whole(Math.round(each.rate)), each.rate / scale.rate));
  fill(inFlight, whole(each.inFlight));
  fill(pins, whole(each.pins), each.maxSessions != null && each.sessions != null && el("div", "hint", seats(each)),
    each.pins == null && each.pinsAtLeast > 0 && el("div", "hint", `at least ${whole(each.pinsAtLeast)}`));
  const leaving = each.safeToStop || each.drainedBy || each.state === "lingering";
  const { text, tone } = leaving ? verdict(each) : { text: "Check…", tone: "" };
  fill(stop.firstChild, text);
  stop.firstChild.className = tone;
}

$("filter").oninput = showInstances;
$("more").onclick = () => {
  limit += 4 * PAGE_SIZE;
  showInstances();
};
for (const button of document.querySelectorAll("[data-sort]")) {
  button.onclick = () => {
    const by = button.dataset.sort;
    sort = { by, descending: sort.by === by ? !sort.descending : !["instance", "state"].includes(by) };
    showInstances();
  };
}
