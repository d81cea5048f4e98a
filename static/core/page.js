// What every page does: tell the server the browser's time zone, and show why a form failed.

const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
document.cookie = `time_zone=${zone}; path=/; max-age=31536000; samesite=lax`;

const texts = document.body.dataset;

function showProblem(source, text) {
  const slot = source.closest("[data-shows-problems]")?.querySelector("[data-problem]");
  if (slot) slot.textContent = text;
}

function reasonOf(xhr) {
  const isRefusal = xhr.getResponseHeader("Content-Type")?.startsWith("application/json");
  if (isRefusal) return JSON.parse(xhr.responseText).detail;
  return xhr.status === 403 ? texts.outOfDate : texts.failed;
}

document.addEventListener("htmx:beforeRequest", ({ target }) => showProblem(target, ""));
document.addEventListener("htmx:sendError", ({ target }) => showProblem(target, texts.offline));
document.addEventListener("htmx:responseError", ({ target, detail }) =>
  showProblem(target, reasonOf(detail.xhr)),
);
