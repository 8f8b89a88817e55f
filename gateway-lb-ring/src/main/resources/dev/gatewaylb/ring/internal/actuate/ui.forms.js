// Explain and preview.

import { call } from "./ui.api.js";
import { drawRing } from "./ui.circle.js";
import { $, badge, el, fill, hints, percent, setOptions, span, timeOfDay, whole } from "./ui.dom.js";
import { STATES, named, seats, stateBadge } from "./ui.instance.js";
import { changes, servicePath, view } from "./ui.state.js";

const ANSWERS = ["explained", "previewed"];
const restedOn = {};

const chosenRoute = () => view.service.routes.find(route => route.route === $("route").value);
const figure = (value, what) => el("span", "", el("b", "", value), ` ${what}`);

/** What an answer rests on. It is withdrawn when this changes. */
const basis = ({ fingerprint, instances, versions }) => JSON.stringify([
  fingerprint, instances.map(each => [each.share > 0, each.state]), versions.map(each => [each.share, each.recalled])]);

/** With its state, unless it is simply serving. */
function inLine(instance) {
  const known = view.service.instances.find(each => each.instance === instance);
  return [named(instance), known && STATES[known.state] !== "good" && stateBadge(known)];
}

function forget(name) {
  view[name] = null;
  fill($(name));
}

export const forgetAnswers = () => ANSWERS.forEach(forget);

export function showForms() {
  const { routes, instances, versions } = view.service;
  for (const name of ANSWERS.filter(each => view[each] && basis(view.service) !== restedOn[each])) {
    view[name] = null;
    fill($(name), ...hints(["The ring has changed since that answer. Ask again."]));
  }
  setOptions($("route"), routes.map(({ route }) => [route, route]));
  setOptions($("version"), versions.map(({ version }) => [version, version]));
  $("version-label").hidden = versions.length === 0;
  fill($("names"), ...instances.map(each => new Option("", each.instance)));
  showKeyLabel();
}

function showKeyLabel() {
  const route = chosenRoute();
  $("key-label").textContent = route?.sticky !== "cookie" ? "Key" : `${route.key ? "Key, the" : "The"} cookie's value, or a Cookie header`;
  $("key").placeholder = route?.key ?? "";
}

/** Puts a form's answer into the view and the element of that name. */
function onSubmit(form, name, ask, describe) {
  $(form).onsubmit = async event => {
    event.preventDefault();
    const { service } = view.service;
    restedOn[name] = basis(view.service);
    const answer = await ask().catch(error => error);
    if (service !== view.service.service) return;
    view[name] = answer instanceof Error ? null : answer;
    fill($(name), ...view[name] ? [...describe(answer), ...hints([...answer.notes, `As of ${timeOfDay(Date.now())}.`])] : [el("p", "error", answer.message)]);
    drawRing();
  };
}

onSubmit("explain", "explained",
  // In the body, which no access log records.
  async () => call(`/routes/${encodeURIComponent(chosenRoute().route)}`, { key: $("key").value }),
  ({ instance, reason, because, pin, next, sessions, maxSessions }) => [
    el("p", "lead", instance ? named(instance) : "No instance", badge(reason, ["pinned", "new", "ring", "matched"].includes(reason) ? "good" : "warn")),
    el("p", "", because, pin?.lastUsed && ` Pinned to ${pin.instance} at ${timeOfDay(pin.created)}; unless used, that expires in ${span(pin.secondsUntilExpiry)}.`),
    sessions != null && maxSessions != null && el("p", "", `${seats({ sessions, maxSessions })} are taken there.`),
    next.length > 0 && el("p", "", "Next in line: ", ...next.flatMap(inLine)),
  ]);

onSubmit("preview", "previewed",
  async () => {
    const change = Object.fromEntries(["add", "weight", "remove"].map(id => [id, $(id).value.trim()]));
    if (!change.add && !change.remove) throw new Error("Name an instance to add or to remove.");
    // An instance that is there already keeps its version, and only changes its weight.
    const known = name => view.service.instances.some(each => [each.instance, each.address].includes(name.trim()));
    const addsNew = change.add && !known(change.add) && !change.add.split(",").every(known);
    if (addsNew && $("version").value) change.version = $("version").value;
    return call(`${servicePath()}?${new URLSearchParams(change)}`);
  },
  ({ keysMoved, pinsBroken, pinsBrokenAtLeast, freeSeats, inFlight, secondsSinceLastCookie }) => [
    el("div", "figures",
      figure(percent(keysMoved), "of keys move"),
      pinsBroken == null
        ? figure("Not known", `how many sessions break${pinsBrokenAtLeast > 0 ? `: at least ${whole(pinsBrokenAtLeast)}` : ""}`)
        : figure(whole(pinsBroken), pinsBroken === 1 ? "live pin breaks" : "live pins break"),
      freeSeats != null && figure(whole(Math.abs(freeSeats)), freeSeats < 0 ? "find no seat" : "seats stay free"),
      inFlight > 0 && figure(whole(inFlight), "in flight"),
      secondsSinceLastCookie != null && figure(span(secondsSinceLastCookie), "since a session was seen")),
    keysMoved > 0 && el("p", "hint", "The circle's innermost marks show the keys that move, in their new owner's colour."),
  ]);

$("route").onchange = () => {
  forget("explained");
  showKeyLabel();
  drawRing();
};
// An error from an outage ends with it.
changes.addEventListener("outage", () => view.outage || ANSWERS.filter(name => !view[name]).forEach(forget));
