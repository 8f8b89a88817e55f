// Chooses the service, and has each part of the page show it.

import { drawRing } from "./ui.circle.js";
import { $, setOptions } from "./ui.dom.js";
import { forgetAnswers, showForms } from "./ui.forms.js";
import { forgetColours } from "./ui.instance.js";
import { showService } from "./ui.service.js";
import { changes, view, watch } from "./ui.state.js";
import { forgetRows, showInstances } from "./ui.table.js";
import { showTrouble } from "./ui.trouble.js";

function show() {
  const services = Object.values(view.state?.services ?? {});
  view.wanted = new URLSearchParams(location.hash.slice(1)).get("service");
  const service = services.find(each => each.service === view.wanted) ?? services[0];
  $("main").hidden = $("service").hidden = $("facts").hidden = !service;
  document.body.classList.toggle("old", !!view.outage);
  if (service) {
    if (service.service !== view.service?.service) {
      forgetAnswers();
      forgetColours();
      forgetRows();
    }
    view.service = service;
    setOptions($("service"), services.map(each => [each.service, each.service]), service.service);
    showService();
    showForms();
    drawRing();
    showInstances();
  }
  showTrouble();
}

$("service").onchange = () => { location.hash = new URLSearchParams({ service: $("service").value }); };
window.onhashchange = () => view.state && show();
changes.addEventListener("state", show);
changes.addEventListener("outage", show);
changes.addEventListener("second", () => $("rows").querySelector(".countdown") && showInstances());
watch();
