// The page designer: from clicks, typing and keys to actions.

import { checkSoon } from "./checking.js";
import * as components from "./components.js";
import { byId, given, root } from "./dom.js";
import { choose, chosen, current, draw, focusFirstInput, refresh, view } from "./drawing.js";
import { ACTIONS, add, addRows, edit, takeSample } from "./editing.js";
import { setWidth } from "./preview.js";
import * as samples from "./samples.js";
import * as state from "./sketch.js";

const TYPING_PAUSE_MS = 250;

const { change, find, sketch } = state;

function chooseWidth(button) {
  for (const each of button.parentElement.children) each.ariaPressed = String(each === button);
  setWidth(Number(button.dataset.width));
}

root.addEventListener("click", ({ target, detail }) => {
  const button = target.closest("button");
  const { action, owner, width, take, new: sort, add: offer, open } = button?.dataset ?? {};
  if (action) ACTIONS[action](owner);
  if (width) chooseWidth(button);
  if (take) takeSample(take);
  if (offer !== undefined) addRows(button);
  if (sort) {
    const component = components.newComponent(sort);
    const [area] = components.areasOf(component.kind);
    add(component, area, sketch.page.find((each) => each.area === area && state.isImplied(each)));
  }
  if (open === undefined) return;
  const id = button.closest("[data-item]").dataset.item;
  if (!find(id).thing.kind) {
    view.openRowId = view.openRowId === id ? null : id;
    return draw();
  }
  choose(id);
  // By keyboard, the rest of the outline would lie between a component and its settings.
  if (detail === 0) focusFirstInput(byId("settings"));
  else byId("settings").scrollIntoView({ block: "nearest" });
});

root.addEventListener("input", ({ target: input }) => {
  const { owner, argument, lines } = input.dataset;
  if (input.id === "sample") {
    samples.paste(chosen().tool, input.value);
    return checkSoon(TYPING_PAUSE_MS);
  }
  const found = find(owner);
  let value = input.type === "checkbox" ? input.checked : input.value;
  if (lines !== undefined) value = value.split("\n").map((line) => line.trim()).filter(Boolean);
  const apply = () => {
    if (argument === undefined) components.set(found, input.closest("[data-key]").dataset.key, value);
    else found.thing.arguments[argument] = { typed: value };
  };
  if (input.matches("select, [type=checkbox]")) return edit(apply);
  change(apply, input.id);
  refresh();
  checkSoon(TYPING_PAUSE_MS);
});

addEventListener("keydown", (event) => {
  if (!(event.ctrlKey || event.metaKey) || event.altKey || !given.editable) return;
  const action = { s: "save", z: event.shiftKey ? "redo" : "undo", y: "redo" }[event.key.toLowerCase()];
  // In a text, undo is the browser's own.
  if (!action || (action !== "save" && event.target.matches("textarea, input:not([type=checkbox])"))) return;
  event.preventDefault();
  ACTIONS[action]();
});

addEventListener("beforeunload", (event) => {
  if (current() !== view.savedAs) event.preventDefault();
});

new ResizeObserver(() => {
  root.style.setProperty("--ds-top", `${root.getBoundingClientRect().top + scrollY}px`);
}).observe(document.querySelector(".cs-tabs"));

state.load(given.opened);
view.savedAs = current();
chooseWidth(root.querySelector(innerWidth < 700 ? "[data-width]:last-child" : "[data-width]"));
draw();
checkSoon();
