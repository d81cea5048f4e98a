// What every page does: tell the server the browser's time zone, and show why a form failed.

import { reasonOf } from "./refusals.js";

const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
document.cookie = `time_zone=${zone}; path=/; max-age=31536000; samesite=lax`;

const texts = document.body.dataset;

function showProblem(source, text) {
  const slot = source.closest("[data-shows-problems]")?.querySelector("[data-problem]");
  if (slot) slot.textContent = text;
}

document.addEventListener("htmx:beforeRequest", ({ target }) => showProblem(target, ""));
document.addEventListener("htmx:sendError", ({ target }) => showProblem(target, texts.offline));
document.addEventListener("htmx:responseError", ({ target, detail }) =>
  showProblem(target, reasonOf(detail.xhr)),
);
