// How one instance is shown, wherever it appears.

import { badge, el, whole } from "./ui.dom.js";
import { view } from "./ui.state.js";

/** In order of how much they need an operator, each with its tone. */
export const STATES = {
  ejected: "bad", unhealthy: "bad", suspect: "bad", trial: "warn", lingering: "warn", draining: "warn", warming: "good", active: "good",
};

const hues = new Map();

export const forgetColours = () => hues.clear();

/**
 * An instance keeps its colour while the page is open. Steps of the golden angle keep neighbours apart, but in a large
 * fleet their thin arcs would blend into grey.
 */
export function tint(node, instance) {
  const step = view.service.instances.length > 100 ? 2.3 : 137.508;
  if (!hues.has(instance)) hues.set(instance, (255 + hues.size * step) % 360);
  node.classList.add("tinted");
  node.style.setProperty("--hue", hues.get(instance));
  return node;
}

export const named = instance => tint(el("span", "name", instance), instance);
export const stateBadge = ({ state }) => badge(state, STATES[state]);

/** Green only if no gateway has a session there, as far as is known now. */
export function verdict({ safeToStop, safeToStopCovers }) {
  if (view.outage) return { text: "Not known", tone: "" };
  if (!safeToStop) return { text: "Not safe to stop", tone: "warn" };
  return safeToStopCovers === "every gateway" ? { text: "Safe to stop", tone: "good" } : { text: "Safe on this gateway only", tone: "warn" };
}

/** Counts on from the gateway's own figure, as the browser's clock may be set otherwise. */
export function countdown({ secondsUntilDeadline }, receivedAt) {
  if (secondsUntilDeadline == null) return null;
  const left = secondsUntilDeadline - (view.outage ? 0 : Math.floor((Date.now() - receivedAt) / 1000));
  if (left <= 0) return el("span", "countdown", "deadline passed");
  const [hours, minutes, seconds] = [Math.floor(left / 3600), Math.floor(left / 60) % 60, left % 60];
  const parts = hours ? [hours, minutes, seconds] : [minutes, seconds];
  return el("span", "countdown", "ends in ", el("b", "", parts.map((part, i) => String(part).padStart(i ? 2 : 1, "0")).join(":")));
}

export const seats = ({ sessions, maxSessions }) => `${whole(sessions)} of ${whole(maxSessions)} seats`;
