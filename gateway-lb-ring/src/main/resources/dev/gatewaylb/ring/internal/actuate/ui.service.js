// The chosen service's facts, versions and routes.

import { $, badge, bar, count, el, fill, hints, percent, span, whole } from "./ui.dom.js";
import { view } from "./ui.state.js";

function showFacts({ fingerprint, registry, countsCover }, { redis, peers, gateways }) {
  const silence = registry.secondsSinceAnswer;
  const fact = (label, value, bad) => el("li", bad ? "bad" : "", `${label} `, value);
  fill($("facts"),
    fact("Fingerprint", el("code", "", fingerprint)),
    fact("Registry answered", el("b", "", silence == null ? "never" : `${span(silence)} ago`), registry.failing || silence == null),
    redis && fact("Redis", el("b", "", redis), redis !== "up"),
    peers && fact("Peers", el("b", "", peers === "up" ? whole(gateways - 1) : "some are missing"), peers !== "up"),
    fact("Counts cover", el("b", "", countsCover)));
}

/** One user may have a pin in each group, so pins are not called sessions. */
function useOf({ pins, pinsAtLeast, sessionsEstimate }) {
  const stored = pins != null ? count(pins, "pin") : pinsAtLeast > 0 && `at least ${count(pinsAtLeast, "pin")}`;
  const carried = sessionsEstimate != null && `about ${count(sessionsEstimate, "session")} (estimated)`;
  return [carried, stored].filter(Boolean).join(", ") || "pins not known";
}

function versionTile(state) {
  const { version, share, shareNow, recalled, matchOnly, instances } = state;
  const status = recalled ? badge("recalled", "bad")
    : instances === 0 ? badge("no instances", "warn")
    : matchOnly ? badge("by match only", "good")
    : shareNow === 0 && badge(share > 0 ? "unavailable" : "draining", "warn");
  return el("li", "card",
    el("p", "lead", version || "No version", status),
    el("p", "figures", el("span", "", el("b", "", percent(shareNow)), " of new sessions")),
    bar("", shareNow),
    el("p", "totals",
      el("span", "", useOf(state)),
      el("span", "", count(instances, "instance")),
      el("span", "", share == null ? "not in split.shares" : `set to ${percent(share)}`)));
}

function pinsOf(group) {
  const carried = { cookie: "cookie", "sealed-id": "session", "id-suffix": "session" }[group.sticky];
  if (carried) {
    return group.secondsSinceLastCookie == null ? `no ${carried} seen` : `last ${carried} seen ${span(group.secondsSinceLastCookie)} ago`;
  }
  return group.sticky === "none" ? "–" : [
    group.pins == null ? "not known" : `${whole(group.pins)} of ${whole(group.maxPins)}`,
    group.pinsInRedis != null && `${whole(group.pinsInRedis)} in Redis`,
    group.pinsDropped > 0 && `${whole(group.pinsDropped)} dropped`,
  ].filter(Boolean).join(", ");
}

function showRoutes({ routes, groups, notes }) {
  fill($("routes"), ...routes.map(route => {
    const group = groups.find(each => each.group === route.group) ?? {};
    const sticky = group.sticky === "none" ? "none" : `${route.sticky}, ${span(group.ttlSeconds)}`;
    return el("tr", "", el("td", "", route.route), el("td", "", el("code", "", route.key || "–")), el("td", "", sticky),
      el("td", "", route.group), el("td", group.pinsDropped ? "bad" : "", pinsOf(group)), el("td", "number", whole(route.sessionsMoved)));
  }));
  fill($("notes"), ...hints(notes));
}

export function showService() {
  showFacts(view.service, view.state);
  document.body.classList.toggle("alone", view.state.gateways <= 1);
  fill($("versions"), ...view.service.versions.map(versionTile));
  showRoutes(view.service);
}
