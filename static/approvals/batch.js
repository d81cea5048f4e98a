// Ticking a batch's rows, and the dialog that confirms a decision. The server does all sums.

import "./live.js";

const dialog = document.getElementById("dialog");
const boxes = () => [...document.querySelectorAll("tr:not([data-gone]) [data-tick]")];
const storeKey = `ticks ${document.getElementById("bulk")?.dataset.turn}`;
// Kept for the tab, so that ticks last from one page of rows to the next.
const ticks = new Set(JSON.parse(sessionStorage.getItem(storeKey)));
const tickedIds = () => [...ticks].join(" ");

let summed = "";
let reason = ""; // Outlives the dialog, for someone who goes back to change their ticks.

/** With rows ticked, "all" is not on offer: they may have been ticked to be left out. */
function showButtons() {
  document.getElementById("bulk")?.classList.toggle("has-ticks", ticks.size > 0);
}

function showTicks() {
  const all = document.getElementById("tick-all");
  if (!all) return;
  for (const row of document.querySelectorAll("tbody > tr:is([data-gone], :not(:has([data-tick])))")) {
    ticks.delete(row.id.replace("row-", ""));
  }
  sessionStorage.setItem(storeKey, JSON.stringify([...ticks]));
  for (const box of document.querySelectorAll("[data-tick]")) box.checked = ticks.has(box.value);
  const count = boxes().filter((box) => box.checked).length;
  all.checked = count > 0 && count === boxes().length;
  all.indeterminate = count > 0 && !all.checked;
  showButtons();
  const selection = document.getElementById("selection");
  if (summed !== tickedIds() || (count && !selection.querySelector("strong"))) {
    summed = tickedIds();
    selection.setAttribute("aria-busy", "true");
    htmx.trigger(selection, "reselected");
  }
}

function clearTicks() {
  ticks.clear();
  showTicks();
}

document.addEventListener("change", ({ target }) => {
  for (const box of boxes()) {
    if (target === box || target.id === "tick-all") ticks[target.checked ? "add" : "delete"](box.value);
  }
  showTicks();
});
document.addEventListener("click", ({ target }) => target.id === "untick" && clearTicks());
document.addEventListener("redrawn", showTicks);
addEventListener("pageshow", () => {
  // Going back may restore a page whose ticks are older than those stored.
  ticks.clear();
  for (const id of JSON.parse(sessionStorage.getItem(storeKey)) ?? []) ticks.add(id);
  showTicks();
});

document.addEventListener("htmx:configRequest", ({ target, detail }) => {
  if (target.matches("[data-sends-ticks]")) detail.parameters.calls = tickedIds();
});

document.addEventListener("htmx:afterSwap", ({ target }) => {
  target.removeAttribute("aria-busy");
  if (target !== dialog) return;
  if (dialog.querySelector("[data-result]")) {
    reason = "";
    clearTicks();
  }
  const field = dialog.querySelector("textarea");
  if (field) field.value = reason;
  if (!dialog.open) dialog.showModal();
  // Not the button: a second press of Enter must not approve.
  (field ?? dialog.querySelector("h2")).focus();
});

dialog.addEventListener("input", ({ target }) => (reason = target.value));
dialog.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
  else if (event.target.closest("[data-closes]")) dialog.close();
});

showButtons(); // Before a press that has waited for this script goes through.
