"use strict";
// Names and metadata come from a registry. They reach the page as text nodes only, never as markup.

const ENDPOINT = location.pathname.replace(/\/ui$/, "");
const PAGE_SIZE = 50;
// In order of how much they need an operator, each with its colour.
const STATES = { ejected: "bad", unhealthy: "bad", suspect: "warn", trial: "warn", lingering: "warn", draining: "warn", warming: "good", active: "good" };
const REFUSALS = {
  401: "You are not signed in (401). Reload the page to sign in.",
  403: "The gateway refused this (403). Your account lacks the right, or the XSRF-TOKEN cookie is missing or out of date.",
};

const view = {
  state: null,
  service: null,
  previous: null, // The state before, for rates.
  sort: { by: "state", descending: false },
  limit: PAGE_SIZE,
  hovered: null,
  explained: null,
  previewed: null,
  stopping: null,
  drawn: "",
};
const hues = new Map();
const rows = new Map();
const collator = new Intl.Collator("en", { numeric: true });

const $ = id => document.getElementById(id);
const whole = number => number.toLocaleString("en");
const count = (number, thing) => `${whole(number)} ${thing}${number === 1 ? "" : "s"}`;
const percent = part => `${(100 * part).toFixed(part > 0 && part < 0.01 ? 2 : 1)}%`;
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const span = seconds => seconds < 120 ? `${seconds} s` : seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;

function el(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

/** Leaves an element alone if nothing has changed, so that a selection in it survives a refresh. */
function fill(parent, ...children) {
  const next = parent.cloneNode(false);
  next.append(...children.filter(Boolean));
  if (!parent.isEqualNode(next)) parent.replaceChildren(...next.childNodes);
}

/**
 * An instance keeps its colour while the page is open. Steps of the golden angle keep neighbours apart, but in a large
 * fleet their thin arcs would blend into grey.
 */
function tint(node, instance) {
  const step = view.service.instances.length > 100 ? 2.3 : 137.508;
  if (!hues.has(instance)) hues.set(instance, (255 + hues.size * step) % 360);
  node.classList.add("tinted");
  node.style.setProperty("--hue", hues.get(instance));
  return node;
}

const named = instance => tint(el("span", "name", instance), instance);
const badge = (text, tone) => el("span", `badge ${tone}`, text);
const hints = notes => notes.map(note => el("p", "hint", note));
const figure = (value, what) => el("span", "", el("b", "", value), ` ${what}`);
const servicePath = () => `/services/${encodeURIComponent(view.service.service)}`;

async function call(path, body) {
  const headers = { Accept: "application/json" };
  const request = { headers, cache: "no-store", signal: AbortSignal.timeout(30_000) };
  if (body) {
    Object.assign(request, { method: "POST", body: JSON.stringify(body) });
    headers["Content-Type"] = "application/json";
    // Spring Security's CSRF protection wants its cookie repeated in a header.
    const token = document.cookie.match(/(?:^|; )XSRF-TOKEN=([^;]+)/)?.[1];
    if (token) headers["X-XSRF-TOKEN"] = token;
  }
  const response = await fetch(location.origin + ENDPOINT + path, request);
  const answer = await response.json().catch(() => null);
  if (!response.ok || !answer) throw new Error(REFUSALS[response.status] || answer?.message || `The gateway answered ${response.status}.`);
  return answer;
}

// The state

async function refresh() {
  try {
    const state = await call("");
    [view.previous, view.state] = [view.state, state];
    show();
    if (view.stopping) await showStop(view.stopping.instance);
  } catch (error) {
    const since = view.state ? ` This is how it was at ${new Date(view.state.time).toLocaleTimeString()}.` : "";
    trouble(`Cannot read the gateway: ${error.message}${since}`);
    $("main").classList.add("stale");
  }
}

/** The slower an answer, the longer the pause: counting pins must not keep a gateway busy. */
async function poll() {
  const began = performance.now();
  if (!document.hidden) await refresh();
  setTimeout(poll, Math.min(15_000, Math.max(1500, 10 * (performance.now() - began))));
}

function trouble(text) {
  $("trouble").textContent = text;
  $("trouble").hidden = !text;
}

function setOptions(select, options) {
  const chosen = select.value;
  fill(select, ...options.map(([text, value]) => new Option(text, value)));
  if (options.some(([, value]) => value === chosen)) select.value = chosen;
}

function show() {
  fill($("warnings"), ...view.state.warnings.map(each => el("li", "", el("code", "", each.code), ` ${each.message}`)));
  const services = new Map(Object.entries(view.state.services));
  const service = services.get(new URLSearchParams(location.hash.slice(1)).get("service")) ?? [...services.values()][0];
  trouble(service ? "" : "No route has the Ring filter.");
  $("main").hidden = $("service").hidden = !service;
  $("main").classList.remove("stale");
  if (!service) return;
  if (service.service !== view.service?.service) forget();
  if (view.previewed && basis(service) !== basis(view.service)) {
    view.previewed = null;
    fill($("previewed"), ...hints(["The ring has changed since that preview."]));
  }
  view.service = service;
  document.title = `${service.service} · Ring`;
  setOptions($("service"), [...services.keys()].map(id => [id, id]));
  $("service").value = service.service;
  setOptions($("route"), service.routes.map(route => [route.route, route.route]));
  fill($("names"), ...service.instances.map(each => new Option("", each.instance)));
  addRates(service);
  showKeyLabel();
  showFacts();
  drawRing();
  showInstances();
  showRoutes();
}

/** What a preview rests on. */
const basis = service => service.fingerprint + service.instances.map(each => Number(each.share > 0)).join("");

function forget() {
  Object.assign(view, { explained: null, previewed: null, hovered: null, limit: PAGE_SIZE });
  hues.clear();
  rows.clear();
  ["explained", "previewed", "rows"].forEach(id => $(id).replaceChildren());
}

function addRates(service) {
  const before = new Map(view.previous?.services[service.service]?.instances.map(each => [each.instance, each.answers]));
  const seconds = (Date.parse(view.state.time) - Date.parse(view.previous?.time)) / 1000;
  for (const each of service.instances) {
    each.rate = before.has(each.instance) && seconds > 0 ? Math.max(0, each.answers - before.get(each.instance)) / seconds : null;
  }
}

function showFacts() {
  const { service, state } = view;
  const silence = service.registry.secondsSinceAnswer;
  const fact = (label, value, bad) => el("li", bad ? "bad" : "", `${label} `, value);
  fill($("facts"),
    fact("Fingerprint", el("code", "", service.fingerprint)),
    fact("Registry answered", el("b", "", silence == null ? "never" : `${span(silence)} ago`), !(silence <= 120)),
    state.redis && fact("Redis", el("b", "", state.redis), state.redis !== "up"),
    fact("Counts cover", el("b", "", service.countsCover)));
}

// The circle

function svg(tag, instance, attributes) {
  const node = document.createElementNS($("ring").namespaceURI, tag);
  Object.entries(attributes).forEach(([name, value]) => node.setAttribute(name, value));
  node.dataset.instance = instance;
  return tint(node, instance);
}

/** A turn runs from 0 to 1, clockwise from the top. */
const point = (radius, turn) => [radius * Math.sin(2 * Math.PI * turn), -radius * Math.cos(2 * Math.PI * turn)];

function arc(instance, radius, from, to, gap) {
  const [start, middle, end] = [from + gap, (from + to) / 2, to - gap].map(turn => point(radius, turn).map(n => n.toFixed(3)).join(" "));
  const bend = `A ${radius} ${radius} 0 0 1`;
  return svg("path", instance, { d: `M ${start} ${bend} ${middle} ${bend} ${end}` });
}

function drawRing() {
  const { service, previewed, explained } = view;
  const owners = service.ring.map(node => service.instances[node].instance);
  const after = previewed?.ring.map(node => previewed.instances[node].instance) ?? [];
  const drawing = JSON.stringify([service.service, owners, after, service.instances.map(each => [each.instance, each.share])]);
  if (drawing !== view.drawn) {
    view.drawn = drawing;
    const spot = (instance, i, all, radius) => arc(instance, radius, i / all.length, (i + 1) / all.length, 0.12 / all.length);
    let turn = 0;
    const shares = service.instances.map(each => arc(each.instance, 93, turn, turn += each.share, Math.min(0.002, each.share / 12)));
    $("shares").replaceChildren(...shares.filter((_, node) => service.instances[node].share > 0));
    $("spots").replaceChildren(...owners.map((instance, i) => spot(instance, i, owners, 74.5)));
    $("moved").replaceChildren(...after.flatMap((instance, i) => instance === owners[i] ? [] : spot(instance, i, after, 59)));
  }
  const [cx, cy] = point(74.5, explained?.position ?? 0);
  fill($("marker"), explained?.instance && explained.position != null && svg("circle", explained.instance, { cx, cy, r: 4.5 }));
  highlight(view.hovered);
}

function highlight(instance) {
  const { instances, inFlight } = view.service;
  const one = instances.find(each => each.instance === instance);
  view.hovered = one?.instance;
  for (const path of $("ring").querySelectorAll("path")) path.classList.toggle("dim", !!one && path.dataset.instance !== instance);
  const load = (pins, open) => el("span", "", `${count(pins, "pin")} · ${whole(open)} in flight`);
  fill($("centre"), ...one
    ? [el("b", "", percent(one.share)), named(one.instance), load(one.pins, one.inFlight)]
    : [el("b", "", whole(instances.length)), el("span", "", instances.length === 1 ? "instance" : "instances"), load(sum(instances, each => each.pins), inFlight)]);
}

// The tables

function compare(a, b) {
  const { by, descending } = view.sort;
  const value = each => by === "state" ? Object.keys(STATES).indexOf(each.state) : each[by] ?? 0;
  const byName = collator.compare(a.instance, b.instance);
  return (descending ? -1 : 1) * (by === "instance" ? byName : value(a) - value(b)) || byName;
}

function showInstances() {
  const { instances } = view.service;
  const wanted = $("filter").value.trim().toLowerCase();
  const matching = instances.filter(each => `${each.instance} ${each.address} ${each.state}`.toLowerCase().includes(wanted)).sort(compare);
  const shown = matching.slice(0, view.limit);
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
    button.parentNode.ariaSort = button.dataset.sort !== view.sort.by ? null : view.sort.descending ? "descending" : "ascending";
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
  const bar = (text, part) => {
    const node = el("div", "bar", el("span", "", text));
    node.style.setProperty("--fill", `${100 * part || 0}%`);
    return node;
  };
  const [name, state, weight, share, rate, inFlight, pins, stop] = row.children;
  fill(name, named(each.instance), each.address !== each.instance && el("small", "", each.address));
  fill(state, badge(each.state, STATES[each.state]));
  fill(weight, String(each.weight));
  fill(share, bar(percent(each.share), each.share / scale.share));
  fill(rate, bar(each.rate == null ? "–" : whole(Math.round(each.rate)), each.rate / scale.rate));
  fill(inFlight, whole(each.inFlight));
  fill(pins, whole(each.pins));
  const leaving = each.drainedBy || each.state === "lingering";
  fill(stop.firstChild, each.safeToStop ? "Safe to stop" : leaving ? "Not yet…" : "Check…");
  stop.firstChild.className = each.safeToStop ? "good" : leaving ? "warn" : "";
}

function pinsOf(group) {
  const carried = { cookie: "cookie", "sealed-id": "session", "id-suffix": "session" }[group.sticky];
  if (carried) {
    return group.secondsSinceLastCookie == null ? `no ${carried} seen` : `last ${carried} seen ${span(group.secondsSinceLastCookie)} ago`;
  }
  return group.pins == null ? "–" : [
    `${whole(group.pins)} of ${whole(group.maxPins)}`,
    group.pinsInRedis != null && `${whole(group.pinsInRedis)} in Redis`,
    group.pinsDropped > 0 && `${whole(group.pinsDropped)} dropped`,
  ].filter(Boolean).join(", ");
}

function showRoutes() {
  const { routes, groups, notes } = view.service;
  fill($("routes"), ...routes.map(route => {
    const group = groups.find(each => each.group === route.group) ?? {};
    const sticky = group.sticky === "none" ? "none" : `${route.sticky}, ${span(group.ttlSeconds)}`;
    return el("tr", "", el("td", "", route.route), el("td", "", el("code", "", route.key || "–")), el("td", "", sticky),
      el("td", "", route.group), el("td", group.pinsDropped ? "bad" : "", pinsOf(group)), el("td", "number", whole(route.sessionsMoved)));
  }));
  fill($("notes"), ...hints(notes));
}

// Explain and preview

const chosenRoute = () => view.service.routes.find(route => route.route === $("route").value);

function showKeyLabel() {
  const route = chosenRoute();
  $("key-label").textContent = route?.sticky === "cookie" ? "Key, or the cookie's value" : "Key";
  $("key").placeholder = route?.key ?? "";
}

/** Puts a form's answer into the view and the element of that name. */
function onSubmit(form, name, ask, describe) {
  $(form).onsubmit = async event => {
    event.preventDefault();
    try {
      view[name] = await ask();
      fill($(name), ...describe(view[name]), ...hints(view[name].notes));
    } catch (error) {
      view[name] = null;
      fill($(name), el("p", "error", error.message));
    }
    drawRing();
  };
}

onSubmit("explain", "explained",
  // In the body, which no access log records.
  () => call(`/routes/${encodeURIComponent(chosenRoute().route)}`, { key: $("key").value }),
  ({ instance, reason, because, pin, next }) => [
    el("p", "lead", instance ? named(instance) : "No instance", badge(reason, ["pinned", "new", "ring"].includes(reason) ? "good" : "warn")),
    el("p", "", because, pin?.lastUsed ? ` Pinned to ${pin.instance} at ${new Date(pin.created).toLocaleTimeString()}; unless used, that expires in ${span(pin.secondsUntilExpiry)}.` : ""),
    next.length > 0 && el("p", "", "Next in line: ", ...next.map(named)),
  ]);

onSubmit("preview", "previewed",
  () => {
    const change = Object.fromEntries(["add", "weight", "remove"].map(id => [id, $(id).value.trim()]));
    if (!change.add && !change.remove) throw new Error("Name an instance to add or to remove.");
    return call(`${servicePath()}?${new URLSearchParams(change)}`);
  },
  ({ keysMoved, pinsBroken, inFlight, secondsSinceLastCookie }) => [
    el("div", "figures",
      figure(percent(keysMoved), "of keys move"),
      figure(whole(pinsBroken), pinsBroken === 1 ? "live pin breaks" : "live pins break"),
      inFlight > 0 ? figure(whole(inFlight), "in flight") : "",
      secondsSinceLastCookie != null ? figure(span(secondsSinceLastCookie), "since a session was seen") : ""),
    keysMoved > 0 && el("p", "hint", "The circle's innermost marks show the keys that move, in their new owner's colour."),
  ]);

// Is it safe to stop?

function openStop(instance) {
  view.stopping = { instance };
  fill($("stop-name"), named(instance));
  ["verdict", "metadata", "drain-error"].forEach(id => $(id).replaceChildren());
  $("drain").hidden = true;
  $("read-only").hidden = view.state.writable;
  $("stop").showModal();
  showStop(instance);
}

/** Another site could lay this page under a button of its own. */
function framedByAStranger() {
  try {
    return top.location.origin !== location.origin;
  } catch {
    return true;
  }
}

async function showStop(instance) {
  const stop = await call(`${servicePath()}?${new URLSearchParams({ instance })}`).catch(error => error);
  if (view.stopping?.instance !== instance) return;
  $("drain").hidden = stop instanceof Error || !view.state.writable || framedByAStranger();
  if (stop instanceof Error) return fill($("verdict"), el("p", "error", stop.message));
  view.stopping = stop;
  fill($("verdict"),
    el("p", "lead", el("span", stop.safeToStop ? "good" : "warn", stop.safeToStop ? "Safe to stop" : "Not safe to stop"), badge(stop.state, STATES[stop.state])),
    el("ul", "", ...stop.waitingFor.map(reason => el("li", "", reason))),
    ...hints([`Counts cover ${stop.countsCover}.${stop.drainReaches ? ` The drain reaches ${stop.drainReaches}.` : ""}`, ...stop.notes]));
  fill($("drain"), stop.drainedBy === "operator" ? "Undrain" : "Drain");
  fill($("metadata"), ...[["address", stop.address], ...Object.entries(stop.metadata)].flatMap(([name, value]) => [el("dt", "", name), el("dd", "", value)]));
}

$("drain").onclick = async () => {
  try {
    await call(servicePath(), { instance: view.stopping.instance, drain: view.stopping.drainedBy !== "operator" });
    fill($("drain-error"));
    await refresh();
  } catch (error) {
    fill($("drain-error"), error.message);
  }
};
$("preview-removal").onclick = () => {
  $("preview").reset();
  $("remove").value = view.stopping.instance;
  $("stop").close();
  $("preview").requestSubmit();
  $("preview").scrollIntoView({ block: "center" });
};
$("close").onclick = () => $("stop").close();
$("stop").onclose = () => { if (!$("stop").open) view.stopping = null; };

$("service").onchange = () => { location.hash = new URLSearchParams({ service: $("service").value }); };
window.onhashchange = () => view.state && show();
$("route").onchange = showKeyLabel;
$("filter").oninput = showInstances;
$("more").onclick = () => {
  view.limit += 4 * PAGE_SIZE;
  showInstances();
};
for (const button of document.querySelectorAll("[data-sort]")) {
  button.onclick = () => {
    const by = button.dataset.sort;
    view.sort = { by, descending: view.sort.by === by ? !view.sort.descending : !["instance", "state"].includes(by) };
    showInstances();
  };
}
$("ring").onpointerover = event => event.target.dataset.instance && highlight(event.target.dataset.instance);
$("ring").onpointerleave = () => highlight(null);
$("ring").onclick = event => event.target.dataset.instance && openStop(event.target.dataset.instance);

poll();
