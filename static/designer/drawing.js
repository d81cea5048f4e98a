// Drawing the outline, the settings and the bar from the sketch.

import * as components from "./components.js";
import { byId, itemFor, keepingFocus, labelItem, root, say } from "./dom.js";
import { paintFindings } from "./faults.js";
import { highlight } from "./preview.js";
import { drawSettings, refreshSettings } from "./settings.js";
import * as state from "./sketch.js";

/** What is open, and the sketch as it was last saved. */
export const view = { chosenId: undefined, openRowId: undefined, savedAs: undefined, wasSaved: false };

const { find, sketch } = state;
export const areaLists = [...root.querySelectorAll("[data-area]")];
const buttonFor = (action) => root.querySelector(`.ds-bar [data-action=${action}]`);
export const itemOf = (id) => root.querySelector(`[data-item="${id}"]`);
export const current = () => JSON.stringify(state.forServer());
export const chosen = () => find(view.chosenId).thing;

export function draw() {
  keepingFocus(() => {
    for (const list of areaLists) {
      list.replaceChildren(...sketch.page.filter(({ area }) => area === list.dataset.area).map(entryFor));
    }
    drawSettings(chosen(), view.openRowId);
    refresh();
  });
}

function entryFor(component) {
  const item = itemFor(component);
  item.querySelector("[data-open]").ariaCurrent = component.ui.id === view.chosenId ? "true" : null;
  item.querySelector("[data-open] [data-icon]").replaceWith(components.tileOf(component).firstChild.cloneNode(true));
  return item;
}

export function refresh() {
  for (const component of sketch.page) {
    labelItem(itemOf(component.ui.id), components.titleOf(component), components.sortLabel(component));
  }
  paintFindings();
  refreshSettings();
  highlight(chosen()?.name);
  const isUnsaved = current() !== view.savedAs;
  const standing = isUnsaved ? say("unsaved") : view.wasSaved ? say("saved") : "";
  if (byId("standing").textContent !== standing) byId("standing").textContent = standing;
  byId("go-publish").hidden = isUnsaved || !view.wasSaved;
  buttonFor("undo").ariaDisabled = String(!state.canUndo());
  buttonFor("redo").ariaDisabled = String(!state.canRedo());
}

export function notify(text) {
  Object.assign(byId("notice"), { textContent: text, hidden: !text });
}

export const revealNotice = () => byId("notice").scrollIntoView({ block: "center" });

export function choose(id) {
  view.chosenId = id;
  draw();
}

export const chooseByName = (name) => choose(sketch.page.find((each) => each.name === name)?.ui.id);

export function focusFirstInput(within) {
  const input = within.querySelector("input, select, textarea");
  input?.focus();
  input?.select?.();
}
