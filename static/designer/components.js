// What each kind of component starts as, where it may stand, and what follows from a setting.

import { byId, given, say } from "./dom.js";
import { placesOf } from "./samples.js";
import { followsLabel, fresh, nameAfter, sketch } from "./sketch.js";

/** The first is where a click on the palette puts it. */
const AREAS = {
  text: ["welcome", "side"],
  starters: ["welcome", "side"],
  form: ["welcome", "side", "conversation"],
  button: ["welcome", "side", "conversation"],
  card: ["conversation", "side"],
  approval: ["conversation"],
};
const FIELD_EXTRAS = {
  minimum: "", maximum: "", multiline: false, currency: "", choices: [], object_kind: "",
};
const BUTTON_TARGETS = { prompt: "", form: "", tool: "", arguments: {} };

export const kindOf = (sort) => (sort in AREAS ? sort : "card");
export const areasOf = (kind) => AREAS[kind];
export const ofKind = (kind) => sketch.page.filter((component) => component.kind === kind);
export const inputsOf = (key) => given.tools.find((tool) => tool.key === key)?.inputs ?? [];
export const tileOf = ({ kind, view }) => byId("palette").querySelector(`[data-new=${view ?? kind}]`);
export const sortLabel = (component) => tileOf(component).querySelector("[data-label]").textContent;

export function titleOf(component) {
  const { kind, title, label, tool, text } = component;
  return (kind !== "starters" && (title || label || tool || text?.replace(/[*#`]/g, "").trim().slice(0, 60))) || sortLabel(component);
}

export function newComponent(sort) {
  const kind = kindOf(sort);
  const label = sortLabel({ kind: sort });
  const settings = {
    text: { title: "", text: "" },
    form: {
      title: label, description: "", fields: [newRow("fields", [])],
      submit_label: "", prompt: "", agent_may_ask: true,
    },
    card: { title: label, tool: "", view: sort, path: "", columns: [], statuses: [] },
    approval: { title: "", tool: "", arguments: [] },
    button: { label, action: "prompt", ...BUTTON_TARGETS, card: "" },
  }[kind];
  return fresh({ kind, name: nameAfter(label, kind, sketch.page), ...settings });
}

export function newRow(key, others) {
  const label = say(key === "fields" ? "field" : "column");
  const name = nameAfter(label, "field", others);
  return {
    fields: { name, label, type: "text", required: false, help: "", ...FIELD_EXTRAS },
    columns: { path: "", label, format: "text", total: false },
    statuses: { value: "", label: "", tone: "plain" },
  }[key];
}

/** Where in its tool's sample a card could find what it shows. */
export function placesFor({ tool, view }) {
  const wanted = { status: "value", fields: "object" }[view] ?? "rows";
  const places = placesOf(tool);
  const fitting = places.filter(({ holds }) => holds === wanted);
  // One record may come as a list of one, and a list of one as a record.
  return fitting.length || view === "status" ? fitting : places.slice(0, 1);
}

export function columnsFor(card) {
  const path = card.view === "status" ? "" : card.path;
  return placesOf(card.tool).find((place) => place.path === path)?.columns ?? [];
}

/** The rows that could be added with one click. */
export function offeredRows(component, key) {
  const unused = (rows, by) => rows.filter((row) => !component[key].some((had) => had[by] === row[by]));
  if (key === "columns") {
    return unused(columnsFor(component).map((column) => ({ ...column, total: false })), "path");
  }
  if (key === "arguments") {
    return unused(inputsOf(component.tool).map(({ name }) => ({ name, label: "" })), "name");
  }
  if (key !== "statuses") return [];
  const value = placesFor(component).find(({ path }) => path === component.path)?.example;
  return unused(value ? [{ ...newRow(key, []), value }] : [], "value");
}

/** Points a card that shows nothing yet at the likeliest part of its sample. */
export function aim(card) {
  const places = placesFor(card);
  if (card.columns.length || !places.length || places.some(({ path }) => path === card.path)) return;
  const named = card.view === "status" && places.find(({ path }) => /stat(us|e)$/i.test(path));
  card.path = (named || places[0]).path;
}

/** Sets one setting, and clears those that it hides: nobody could see or mend them. */
export function set({ thing, component, list }, key, value) {
  if (key === "starter_prompts") return void (sketch.starter_prompts = value);
  if (key === "name") {
    thing.ui.isNamed = true;
    return rename(thing, value);
  }
  thing[key] = value;
  const isNamedByLabel = thing === component || list === component.fields;
  if (["title", "label"].includes(key) && isNamedByLabel && followsLabel(thing)) {
    rename(thing, nameAfter(value, thing.kind ?? "field", list.filter((each) => each !== thing)));
  }
  if (key === "type") Object.assign(thing, structuredClone(FIELD_EXTRAS));
  if (key === "action") Object.assign(thing, structuredClone(BUTTON_TARGETS));
  if (key === "action" && value === "form") thing.form = ofKind("form")[0]?.name ?? "";
  if (key === "format" && !["number", "money"].includes(value)) thing.total = false;
  if (key === "view" && value !== "status") thing.statuses = [];
  if (key === "view" && value !== "table") for (const column of thing.columns) column.total = false;
  if (key === "tool" && thing.kind === "button") thing.arguments = {};
  if (key === "tool" && thing.kind === "approval") {
    thing.arguments = inputsOf(value).map(({ name }) => fresh({ name, label: "" }));
  }
  if (["tool", "view"].includes(key) && thing.kind === "card") aim(thing);
  if (key === "area" && thing.kind === "button") {
    thing.card = value === "conversation" ? thing.card || (ofKind("card").at(-1)?.name ?? "") : "";
  }
}

/** Buttons keep to their form or card, also while its name is half typed and equals another's. */
function rename(thing, name) {
  const key = thing.kind;
  for (const button of ["form", "card"].includes(key) ? ofKind("button") : []) {
    const namesakes = ofKind(key).filter((each) => each.name === button[key]);
    const target = namesakes.find(({ ui }) => ui.id === button.ui[key]) ?? namesakes[0];
    button.ui[key] = target?.ui.id;
    if (target === thing) button[key] = name;
  }
  thing.name = name;
}
