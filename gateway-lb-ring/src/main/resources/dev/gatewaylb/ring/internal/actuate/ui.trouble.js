// The top of the page: what is wrong anywhere, whichever service is chosen.

import { STATES } from "./ui.instance.js";
import { $, count, el, fill, timeOfDay, whole } from "./ui.dom.js";
import { view } from "./ui.state.js";

const MOST_NAMES = 3;
// An instance on trial has failed, and has not answered since.
const FAULTS = Object.keys(STATES).filter(state => STATES[state] === "bad" || state === "trial");

const item = (title, ...rest) => el("li", "", el("b", "", title), " ", ...rest);

function link(service) {
  return Object.assign(el("a", "", service), { href: `#${new URLSearchParams({ service })}` });
}

function some(names) {
  const more = names.length - MOST_NAMES;
  return [...names.slice(0, MOST_NAMES).flatMap((name, i) => [i > 0 && ", ", name]), more > 0 && ` and ${whole(more)} more`];
}

function faults({ service, instances }) {
  if (instances.length === 0) return [item(link(service), "has no instances.")];
  const seenBy = view.state.gateways > 1 ? ", as this gateway sees it." : ".";
  return [
    instances.every(each => each.drainedBy || each.state === "lingering")
      && item(link(service), "has only draining instances, so none of them can empty."),
    ...FAULTS.map(state => {
      const names = instances.filter(each => each.state === state).map(each => each.instance);
      const what = state === "trial" ? `${count(names.length, "failed instance")} on trial` : count(names.length, `${state} instance`);
      return names.length > 0 && item(link(service), `has ${what}: `, ...some(names), seenBy);
    }),
  ];
}

function troubles({ services, redis, peers }) {
  const all = Object.values(services);
  const unread = all.filter(each => each.registry.failing).map(each => link(each.service));
  return [
    all.length === 0 && item("No route has the Ring filter."),
    all.length > 0 && view.wanted != null && !all.some(each => each.service === view.wanted)
      && item(`No route with Ring leads to ${view.wanted}.`, `This is ${view.service.service} instead.`),
    redis === "down" && item("Redis is down.", "This gateway cannot share pins or drains, or see those of the others."),
    (redis ? redis === "up" : peers) && all.some(each => each.countsCover !== "every gateway")
      && item("Not every gateway reports.", "Counts may be short, and no instance is safe to stop. The notes under Routes say why."),
    unread.length > 0 && item("The registry fails", "for ", ...some(unread), ". Instances that join or leave go unseen."),
    ...all.flatMap(faults),
  ].filter(Boolean);
}

const warning = ({ code, route, service, message, lastSeen }) => el("li", "",
  el("code", "", code), " ", el("b", "", route ?? (service && link(service))), " ", message,
  lastSeen && el("span", "hint", ` Last seen at ${timeOfDay(lastSeen)}.`));

/** One registry serves every service, so its silence is one line. */
function warnings({ warnings: all, services }) {
  const silent = all.filter(each => each.code === "registry-silent");
  const [first, ...more] = silent.filter(each => !services[each.service]?.registry.failing);
  const lines = all.filter(each => !silent.includes(each) || each === first).map(each => [each, warning(each)]);
  if (more.length > 0) lines.find(([each]) => each === first)[1].append(" The same goes for ", ...some(more.map(each => link(each.service))).filter(Boolean), ".");
  return lines.map(([, line]) => line);
}

export function showTrouble() {
  const { state, outage, service } = view;
  const old = state && `What you see is old: it is how things were at ${timeOfDay(state.time)}.`;
  fill($("trouble"), ...[outage && item(outage, old), ...state ? troubles(state) : []]);
  fill($("warnings"), ...state ? warnings(state) : []);
  const number = $("trouble").children.length + $("warnings").children.length;
  $("well").hidden = number > 0;
  // For a tab among many.
  document.title = `${number > 0 ? `(${number}) ` : ""}${service ? `${service.service} · ` : ""}Ring`;
}
