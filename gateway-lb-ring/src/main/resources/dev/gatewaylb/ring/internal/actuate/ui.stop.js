// The dialog that says whether an instance is safe to stop, and drains it.

import { call } from "./ui.api.js";
import { $, el, fill, hints } from "./ui.dom.js";
import { countdown, named, stateBadge, verdict } from "./ui.instance.js";
import { changes, refresh, servicePath, view } from "./ui.state.js";

/** The instance in the dialog, with the gateway's `answer` on it or an `error`. */
let shown = null;

export function openStop(instance) {
  shown = { instance, path: servicePath() };
  fill($("stop-name"), named(instance));
  fill($("drain-error"));
  $("drain-form").reset();
  show();
  $("stop").showModal();
  read();
}

async function read() {
  const asked = shown;
  if (!asked || asked.reading) return;
  asked.reading = true;
  const answer = await call(`${asked.path}?${new URLSearchParams({ instance: asked.instance })}`).catch(error => error);
  const failed = answer instanceof Error;
  Object.assign(asked, { reading: false, receivedAt: Date.now(), answer: failed ? null : answer, error: failed ? answer.message : null });
  show();
}

/** Another site could lay this page under a button of its own. */
function framedByAStranger() {
  try {
    return top.location.origin !== location.origin;
  } catch {
    return true;
  }
}

function describe(stop) {
  const { text, tone } = verdict(stop);
  const unseen = stop.safeToStop && tone !== "good";
  return [
    el("p", "lead", el("span", tone, text), stateBadge(stop), countdown(stop, shown.receivedAt)),
    unseen && el("p", "", "Other gateways may have sessions on it. Ask each of them before you stop it."),
    stop.waitingFor.length > 0 && el("ul", "", ...stop.waitingFor.map(reason => el("li", "", reason))),
    stop.drainReaches && el("p", "hint", `The drain reaches ${stop.drainReaches}.`),
    ...hints(stop.notes),
  ];
}

function show() {
  if (!shown) return;
  // A verdict is acted on, so an old one is not shown at all.
  if (view.outage) Object.assign(shown, { answer: null, error: view.outage });
  const { answer, error } = shown;
  fill($("verdict"), ...answer ? describe(answer) : error ? [el("p", "lead", "Not known"), el("p", "error", error)] : []);
  const drained = answer?.drainedBy === "operator";
  $("drain-form").hidden = !answer || !view.state.writable || framedByAStranger();
  $("set-deadline").hidden = !drained;
  $("drain").className = drained ? "" : "primary";
  fill($("drain"), drained ? "Undrain" : "Drain");
  $("read-only").hidden = view.state.writable;
  const entries = answer ? [["address", answer.address], ...Object.entries(answer.metadata)] : [];
  fill($("metadata"), ...entries.flatMap(([name, value]) => [el("dt", "", name), el("dd", "", value)]));
}

async function setDrain(drain) {
  const asked = shown;
  const deadline = drain && $("deadline").value.trim() || undefined;
  const answer = await call(asked.path, { instance: asked.instance, drain, deadline }).catch(error => error);
  if (asked !== shown) return;
  fill($("drain-error"), answer instanceof Error && answer.message);
  if (answer instanceof Error) return;
  // A new object, so that a read from before the change cannot undo it.
  shown = { instance: asked.instance, path: asked.path, answer, receivedAt: Date.now() };
  $("drain-form").reset();
  show();
  refresh();
}

// Enter in the deadline's field must never undrain, so the button that may is not the form's own.
$("drain").onclick = () => setDrain(shown.answer.drainedBy !== "operator");
$("drain-form").onsubmit = event => {
  event.preventDefault();
  setDrain(true);
};
$("preview-removal").onclick = () => {
  $("preview").reset();
  $("remove").value = shown.instance;
  $("stop").close();
  $("preview").requestSubmit();
  $("preview").scrollIntoView({ block: "center" });
};
$("close").onclick = () => $("stop").close();
$("stop").onclose = () => { if (!$("stop").open) shown = null; };
$("ring").onclick = event => event.target.dataset.instance && openStop(event.target.dataset.instance);

changes.addEventListener("state", read);
changes.addEventListener("second", show);
changes.addEventListener("outage", () => {
  if (!view.outage) fill($("drain-error"));
  show();
});
