// Explain and preview.

import { call } from "./ui.api.js";
import { drawRing } from "./ui.circle.js";
import { $, badge, el, fill, hints, percent, setOptions, span, timeOfDay, whole } from "./ui.dom.js";
import { named } from "./ui.instance.js";
import { changes, servicePath, view } from "./ui.state.js";

const ANSWERS = ["explained", "previewed"];
let previewedOn = null;

const chosenRoute = () => view.service.routes.find(route => route.route === $("route").value);
const figure = (value, what) => el("span", "", el("b", "", value), ` ${what}`);

/** What a preview rests on. */
const basis = ({ fingerprint, instances, versions }) => JSON.stringify([fingerprint, instances.map(each => each.share > 0), versions.map(each => each.share)]);

function forget(name) {
  view[name] = null;
  fill($(name));
}

export const forgetAnswers = () => ANSWERS.forEach(forget);

export function showForms() {
  const { routes, instances, versions } = view.service;
  if (view.previewed && basis(view.service) !== previewedOn) {
    view.previewed = null;
    fill($("previewed"), ...hints(["The ring has changed since that preview."]));
  }
  setOptions($("route"), routes.map(({ route }) => [route, route]));
  setOptions($("version"), versions.map(({ version }) => [version, version]));
  $("version-label").hidden = versions.length === 0;
  fill($("names"), ...instances.map(each => new Option("", each.instance)));
  showKeyLabel();
}

function showKeyLabel() {
  const route = chosenRoute();
  $("key-label").textContent = route?.sticky === "cookie" ? "Key, the cookie's value, or a Cookie header" : "Key";
  $("key").placeholder = route?.key ?? "";
}

/** Puts a form's answer into the view and the element of that name. */
function onSubmit(form, name, ask, describe) {
  $(form).onsubmit = async event => {
    event.preventDefault();
    const { service } = view.service;
    const answer = await ask().catch(error => error);
    if (service !== view.service.service) return;
    view[name] = answer instanceof Error ? null : answer;
    fill($(name), ...view[name] ? [...describe(answer), ...hints(answer.notes)] : [el("p", "error", answer.message)]);
    drawRing();
  };
}

onSubmit("explain", "explained",
  // In the body, which no access log records.
  async () => call(`/routes/${encodeURIComponent(chosenRoute().route)}`, { key: $("key").value }),
  ({ instance, reason, because, pin, next }) => [
    el("p", "lead", instance ? named(instance) : "No instance", badge(reason, ["pinned", "new", "ring"].includes(reason) ? "good" : "warn")),
    el("p", "", because, pin?.lastUsed && ` Pinned to ${pin.instance} at ${timeOfDay(pin.created)}; unless used, that expires in ${span(pin.secondsUntilExpiry)}.`),
    next.length > 0 && el("p", "", "Next in line: ", ...next.map(named)),
  ]);

onSubmit("preview", "previewed",
  async () => {
    const change = Object.fromEntries(["add", "weight", "remove"].map(id => [id, $(id).value.trim()]));
    if (!change.add && !change.remove) throw new Error("Name an instance to add or to remove.");
    // An instance that is there already keeps its version, and only changes its weight.
    const known = view.service.instances.some(each => [each.instance, each.address].includes(change.add));
    if (change.add && !known && $("version").value) change.version = $("version").value;
    previewedOn = basis(view.service);
    return call(`${servicePath()}?${new URLSearchParams(change)}`);
  },
  ({ keysMoved, pinsBroken, pinsBrokenAtLeast, inFlight, secondsSinceLastCookie }) => [
    el("div", "figures",
      figure(percent(keysMoved), "of keys move"),
      pinsBroken == null
        ? figure("Not known", `how many sessions break${pinsBrokenAtLeast > 0 ? `: at least ${whole(pinsBrokenAtLeast)}` : ""}`)
        : figure(whole(pinsBroken), pinsBroken === 1 ? "live pin breaks" : "live pins break"),
      inFlight > 0 && figure(whole(inFlight), "in flight"),
      secondsSinceLastCookie != null && figure(span(secondsSinceLastCookie), "since a session was seen")),
    keysMoved > 0 && el("p", "hint", "The circle's innermost marks show the keys that move, in their new owner's colour."),
  ]);

$("route").onchange = showKeyLabel;
// An error from an outage ends with it.
changes.addEventListener("outage", () => view.outage || ANSWERS.filter(name => !view[name]).forEach(forget));
