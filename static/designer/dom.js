// What the server put in the page, and small helpers for drawing.

export const root = document.getElementById("designer");
export const given = JSON.parse(document.getElementById("given").textContent);
export const byId = (id) => document.getElementById(id);
export const copyOf = (templateId) => byId(templateId).content.cloneNode(true);
export const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

export function say(key, values = {}) {
  return byId("words").dataset[key].replace(/\{(\w+)\}/g, (_gap, name) => values[name]);
}

export function announce(key, values) {
  byId("announcer").replaceChildren(element("span", { textContent: say(key, values) }));
}

/** Redraws, and gives the focus and the caret back to the element with the same id. */
export function keepingFocus(redraw) {
  const { id, selectionStart, selectionEnd } = document.activeElement;
  redraw();
  const again = id && byId(id);
  if (!again || again === document.activeElement) return;
  again.focus();
  if (selectionStart != null) again.setSelectionRange?.(selectionStart, selectionEnd);
}

/** An entry of the outline, or a row of a list in the settings. */
export function itemFor(thing) {
  const item = copyOf("item").firstElementChild;
  item.dataset.item = thing.ui.id;
  item.querySelector("[data-grip]").id = `${thing.ui.id}-grip`;
  item.querySelector("[data-open]").id = `${thing.ui.id}-open`;
  return item;
}

export function labelItem(item, name, detail) {
  item.querySelector("[data-label]").textContent = name;
  item.querySelector("[data-detail]").textContent = detail === name ? "" : detail;
  item.querySelector("[data-grip]").ariaLabel = say("move", { name });
}
