// The picture of the ring.

import { $, count, el, fill, percent, whole } from "./ui.dom.js";
import { named, tint } from "./ui.instance.js";
import { view } from "./ui.state.js";

let drawn = "";
let hovered = null;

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

export function drawRing() {
  const { service, previewed, explained } = view;
  const owners = service.ring.map(node => service.instances[node].instance);
  const after = previewed?.ring.map(node => previewed.instances[node].instance) ?? [];
  const drawing = JSON.stringify([service.service, owners, after, service.instances.map(each => [each.instance, each.share])]);
  if (drawing !== drawn) {
    drawn = drawing;
    const spot = (instance, i, all, radius) => arc(instance, radius, i / all.length, (i + 1) / all.length, 0.12 / all.length);
    let turn = 0;
    const shares = service.instances.map(each => arc(each.instance, 93, turn, turn += each.share, Math.min(0.002, each.share / 12)));
    $("shares").replaceChildren(...shares.filter((_, node) => service.instances[node].share > 0));
    $("spots").replaceChildren(...owners.map((instance, i) => spot(instance, i, owners, 74.5)));
    $("moved").replaceChildren(...after.flatMap((instance, i) => instance === owners[i] ? [] : spot(instance, i, after, 59)));
  }
  const [cx, cy] = point(74.5, explained?.position ?? 0);
  fill($("marker"), explained?.instance && explained.position != null && svg("circle", explained.instance, { cx, cy, r: 4.5 }));
  highlight(hovered);
}

export function highlight(instance) {
  const { instances, inFlight } = view.service;
  const one = instances.find(each => each.instance === instance);
  hovered = one?.instance;
  for (const path of $("ring").querySelectorAll("path")) path.classList.toggle("dim", !!one && path.dataset.instance !== instance);
  const allPins = instances.some(each => each.pins == null) ? null : instances.reduce((total, each) => total + each.pins, 0);
  const load = (pins, open) => [el("span", "", count(pins, "pin")), el("span", "", `${whole(open)} in flight`)];
  fill($("centre"), ...one
    ? [el("b", "", percent(one.share)), named(one.instance), ...load(one.pins, one.inFlight)]
    : [el("b", "", whole(instances.length)), el("span", "", instances.length === 1 ? "instance" : "instances"), ...load(allPins, inFlight)]);
}

$("ring").onpointerover = event => event.target.dataset.instance && highlight(event.target.dataset.instance);
$("ring").onpointerleave = () => highlight(null);
