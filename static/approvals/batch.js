// Ticking a batch's rows, and the dialog that confirms a decision. The server does all sums.

import "./live.js";

const dialog = document.getElementById("dialog");
const boxes = () => [...document.querySelectorAll("tr:not([data-gone]) [data-tick]")];
const ticked = () => boxes().filter((box) => box.checked);
const tickedIds = () => ticked().map((box) => box.value).join(" ");

let summed = "";
let reason = ""; // Outlives the dialog, for someone who goes back to change their ticks.

function showTicks() {
  const all = document.getElementById("tick-all");
  if (!all) return;
  const count = ticked().length;
  all.checked = count > 0 && count === boxes().length;
  all.indeterminate = count > 0 && !all.checked;
  for (const button of document.querySelectorAll("#bulk-actions button")) button.disabled = !count;
  const selection = document.getElementById("selection");
  if (summed !== tickedIds() || (count && !selection.querySelector("strong"))) {
    summed = tickedIds();
    selection.setAttribute("aria-busy", "true");
    htmx.trigger(selection, "reselected");
  }
}

document.addEventListener("change", ({ target }) => {
  if (target.id === "tick-all") for (const box of boxes()) box.checked = target.checked;
  showTicks();
});
document.addEventListener("redrawn", showTicks);
addEventListener("pageshow", showTicks);

document.addEventListener("htmx:configRequest", ({ target, detail }) => {
  if (target.matches("[data-sends-ticks]")) detail.parameters.calls = tickedIds();
});

document.addEventListener("htmx:afterSwap", ({ target }) => {
  target.removeAttribute("aria-busy");
  if (target !== dialog) return;
  if (dialog.querySelector("[data-result]")) {
    reason = "";
    for (const box of boxes()) box.checked = false;
    showTicks();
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
