// The top of the page: what is wrong anywhere, whichever service is chosen.

import { STATES } from "./ui.instance.js";
import { $, count, el, fill, timeOfDay, whole } from "./ui.dom.js";
import { view } from "./ui.state.js";

const MOST_NAMES = 3;
const FAULTS = Object.keys(STATES).filter(state => STATES[state] === "bad");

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
  return FAULTS.flatMap(state => {
    const names = instances.filter(each => each.state === state).map(each => each.instance);
    return names.length > 0 ? item(link(service), `has ${count(names.length, `${state} instance`)}: `, ...some(names), ".") : [];
  });
}

function troubles({ services, redis }) {
  const all = Object.values(services);
  const unread = all.filter(each => each.registry.failing).map(each => link(each.service));
  return [
    all.length === 0 && item("No route has the Ring filter."),
    redis === "down" && item("Redis is down.", "This gateway cannot share pins or drains, or see those of the others."),
    redis === "up" && all.some(each => each.countsCover !== "every gateway")
      && item("Not every gateway reports.", "Counts may be short, and no instance is safe to stop. The notes under Routes say why."),
    unread.length > 0 && item("The registry fails", "for ", ...some(unread), ". Instances that join or leave go unseen."),
    ...all.flatMap(faults),
  ].filter(Boolean);
}

const warning = ({ code, route, service, message }) => el("li", "", el("code", "", code), " ", el("b", "", route ?? link(service)), " ", message);

export function showTrouble() {
  const { state, outage, service } = view;
  const old = state && `What you see is old: it is how things were at ${timeOfDay(state.time)}.`;
  fill($("trouble"), ...[outage && item(outage, old), ...state ? troubles(state) : []]);
  fill($("warnings"), ...state?.warnings.map(warning) ?? []);
  const number = $("trouble").children.length + $("warnings").children.length;
  $("well").hidden = number > 0;
  // For a tab among many.
  document.title = `${number > 0 ? `(${number}) ` : ""}${service ? `${service.service} · ` : ""}Ring`;
}
