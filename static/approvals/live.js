// Brings an inbox page up to date part by part. Nothing is removed or reordered unasked.

import { fetchText } from "../core/fetching.js";
import { redraw } from "./card.js";
import { onChange, update } from "./changes.js";

const SETTLE_MS = 800;
const PROGRESS_MS = 3000; // Reads that need nobody send no hint.

const byId = (id) => document.getElementById(id);
const partsOf = (root) => [...root.querySelectorAll("[data-part]")];
const htmlOfParts = (root) => new Map(partsOf(root).map((part) => [part.id, part.outerHTML]));
const isBusy = () => document.querySelector("form.htmx-request");

let drawn = htmlOfParts(byId("live")); // Each part as the server last sent it.
let wantsEverything = false;

function markAsGone(part) {
  part.dataset.gone = byId("live").dataset.gone;
  for (const button of part.querySelectorAll("button")) button.disabled = true;
}

function merge(fresh) {
  const latest = htmlOfParts(fresh);
  const before = new Map(partsOf(byId("live")).map((part) => [part.id, part.getBoundingClientRect()]));
  let hasUnshown = false;
  for (const part of partsOf(fresh)) {
    const old = byId(part.id);
    const list = byId(part.parentElement.id);
    if (old && drawn.get(part.id) !== latest.get(part.id)) {
      // It may not shrink, or the next request would slide into its place.
      if (old.matches(".entries > *, tbody > tr")) {
        const isTableRow = getComputedStyle(old).display === "table-row";
        part.style[isTableRow ? "height" : "minHeight"] = `${before.get(part.id).height}px`;
      }
      redraw(old, part);
    } else if (!old && list?.matches("[data-grows], .entries:not(:has([data-part]))")) {
      list.append(part);
      htmx.process(part);
    } else if (!old) {
      hasUnshown = true;
    }
  }
  for (const part of partsOf(byId("live"))) if (!latest.has(part.id)) markAsGone(part);
  drawn = latest;
  byId("show-changes").hidden = !hasUnshown;
  guardMoved(before);
}

/** What has just moved or appeared takes no tap that was meant for what was there before. */
function guardMoved(before) {
  const hasMoved = (part) => Math.abs(part.getBoundingClientRect().top - before.get(part.id)?.top) > 2;
  const moved = partsOf(byId("live")).filter((part) => !before.has(part.id) || hasMoved(part));
  for (const part of moved) part.classList.add("settling");
  setTimeout(() => moved.forEach((part) => part.classList.remove("settling")), SETTLE_MS);
}

onChange(async () => {
  if (isBusy()) return;
  const text = await fetchText(location.href);
  byId("out-of-touch").hidden = text !== null;
  if (text === null || isBusy()) return;
  const page = new DOMParser().parseFromString(text, "text/html");
  const fresh = page.getElementById("live");
  if (wantsEverything) {
    wantsEverything = false;
    drawn = htmlOfParts(fresh);
    byId("main").className = page.getElementById("main").className;
    redraw(byId("live"), fresh);
    byId("show-changes").hidden = true;
  } else {
    merge(fresh);
  }
  document.dispatchEvent(new Event("redrawn"));
});

setInterval(() => document.querySelector("[data-under-way]") && update(), PROGRESS_MS);

byId("show-changes").addEventListener("click", () => {
  wantsEverything = true;
  update();
});

// Updates hold back while a form is being sent, so that its answer has a place to go.
document.addEventListener("htmx:afterRequest", ({ detail }) => {
  if (!detail.requestConfig.elt.matches("#selection")) setTimeout(update);
});
