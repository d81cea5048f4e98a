// What the server found wrong, shown at the setting that it is about.

import { byId, element, root } from "./dom.js";
import { stated, sketch } from "./sketch.js";

let findings = [];

/** Places become ids at once, so that a finding stays with its component when that moves. */
export function noteFindings(faults, problems = []) {
  findings = [
    ...faults.map(({ where, message }) => ({ message, tone: "cs-bad", trail: trailOf(where) })),
    ...problems.map(({ where, message }) => ({ message, tone: "cs-warn", trail: trailOf(where) })),
  ];
}

/** The ids of the elements on the way to a setting, from its component down. */
function trailOf([first, ...rest]) {
  const isPrompts = first === "starter_prompts";
  let value = isPrompts ? sketch.page.find(({ kind }) => kind === "starters") : stated()[first];
  const trail = [value.ui.id];
  for (const key of isPrompts ? [first] : rest) {
    value = value?.[key];
    trail.push(value?.ui?.id ?? `${trail.at(-1)}.${key}`);
  }
  return trail;
}

export const hasFault = (id) => findings.some(({ tone, trail }) => tone === "cs-bad" && trail[0] === id);
export const firstFault = () => findings.find(({ tone }) => tone === "cs-bad")?.trail;

export function paintFindings() {
  for (const shown of root.querySelectorAll("[data-finding]")) shown.remove();
  for (const input of root.querySelectorAll("[aria-invalid]")) describe(input, null);
  for (const item of root.querySelectorAll("[data-item]")) {
    const finding = findings.find(({ trail }) => trail.includes(item.dataset.item));
    const mark = item.querySelector("[data-mark]");
    Object.assign(mark, { hidden: !finding, className: `ds-mark ${finding?.tone ?? ""}` });
  }
  const slots = new Map([...root.querySelectorAll("[data-at]")].map((slot) => [slot.dataset.at, slot]));
  findings.forEach(({ message, tone, trail }, number) => {
    const at = trail.findLast((id) => slots.has(id));
    if (!at) return;
    const note = findingNote(`finding-${number}`, message, tone);
    slots.get(at)[at === trail[0] ? "prepend" : "append"](note);
    if (byId(at)) describe(byId(at), note);
  });
}

export function findingNote(id, textContent, tone) {
  const note = element("p", { id, textContent, className: `ds-finding ${tone}` });
  note.dataset.finding = "";
  return note;
}

export function describe(input, note) {
  input.ariaInvalid = note ? "true" : null;
  const ids = [note?.id, byId(`${input.id}-help`)?.id].filter(Boolean);
  input.setAttribute("aria-describedby", ids.join(" "));
}
