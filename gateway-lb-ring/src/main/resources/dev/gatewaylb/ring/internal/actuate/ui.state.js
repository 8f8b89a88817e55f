// What the page knows of the gateway, and how old that is.

import { call } from "./ui.api.js";

const OVERDUE = 5000;

export const view = {
  state: null,
  previous: null, // The state before, for rates.
  receivedAt: Date.now(),
  outage: null, // Why the state is old, or missing.
  wanted: null, // The service that the address names.
  service: null, // The one that is shown.
  explained: null,
  previewed: null,
};

/** Tells of a new `state`, of a change of `outage`, and of each `second`. */
export const changes = new EventTarget();
const tell = change => changes.dispatchEvent(new Event(change));

export const servicePath = () => `/services/${encodeURIComponent(view.service.service)}`;

let pause = 1500;
let latest = 0;

function setOutage(outage) {
  if (outage === view.outage) return;
  view.outage = outage;
  tell("outage");
}

export async function refresh() {
  const number = ++latest;
  const state = await call("").catch(error => error);
  if (number !== latest) return;
  if (state instanceof Error) return setOutage(state.message);
  Object.assign(view, { previous: view.state, state, receivedAt: Date.now() });
  setOutage(null);
  tell("state");
}

/** The slower the answers, the longer the pause: counting pins must not keep a gateway busy. One slow answer is let pass. */
async function poll(tookBefore = 0) {
  const began = performance.now();
  if (!document.hidden) await refresh();
  const took = performance.now() - began;
  pause = Math.min(15_000, Math.max(1500, 10 * Math.min(took, tookBefore)));
  setTimeout(poll, pause, took);
}

export function watch() {
  poll();
  document.onvisibilitychange = () => document.hidden || refresh();
  setInterval(() => {
    // A call that hangs takes long to fail, and until then the page must not look current.
    if (!view.outage && Date.now() - view.receivedAt > pause + OVERDUE) setOutage("The gateway's answer is overdue.");
    tell("second");
  }, 1000);
}
