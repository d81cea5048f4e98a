// The page being designed, with undo. Each component and row has `ui`, which the server never sees.

const MAX_UNDO = 200;
const MAX_NAME_LENGTH = 36; // Leaves room for a number.
const LISTS = { form: ["fields"], card: ["columns", "statuses"], approval: ["arguments"] };

export const sketch = { page: [], starter_prompts: [] };
const past = [];
const future = [];
const saved = new Set();
let lastId = 0;
let typingIn = null;

const listsOf = (component) => LISTS[component.kind] ?? [];
const rowsOf = (component) => listsOf(component).flatMap((key) => component[key]);
const everything = () => sketch.page.flatMap((component) => [component, ...rowsOf(component)]);

/** A copy that counts as new, and so do its rows. */
export function fresh(thing) {
  const copy = structuredClone(thing);
  for (const each of [copy, ...rowsOf(copy)]) each.ui = { id: `i${++lastId}` };
  return copy;
}

export function load({ page, starter_prompts }) {
  Object.assign(sketch, { page: page.map(fresh), starter_prompts });
  if (!page.some(({ kind }) => kind === "starters")) {
    const starters = fresh({ kind: "starters", area: "welcome", title: "" });
    starters.ui.impliedName = starters.name = freeName("starters", sketch.page);
    sketch.page.push(starters);
  }
  past.length = future.length = 0;
  fixNames();
}

/** The starter prompts end the welcome by themselves, so there they need not be stored. */
export function isImplied(component) {
  const last = sketch.page.findLast(({ area }) => area === "welcome");
  return component === last && component.name === component.ui.impliedName && !component.title;
}

export const stated = () => sketch.page.filter((component) => !isImplied(component));

export function forServer() {
  const bare = ({ ui, ...thing }) => {
    for (const key of listsOf(thing)) thing[key] = thing[key].map(bare);
    return thing;
  };
  return { page: stated().map(bare), starter_prompts: sketch.starter_prompts };
}

/** The component or row with this id, the list that holds it, and its component. */
export function find(id) {
  for (const component of sketch.page) {
    for (const list of [[component], ...listsOf(component).map((key) => component[key])]) {
      const thing = list.find(({ ui }) => ui.id === id);
      if (thing) return { thing, component, list: thing === component ? sketch.page : list };
    }
  }
  return {};
}

/** Edits that follow each other in the same `input` are undone together. */
export function change(edit, input = null) {
  const before = JSON.stringify(sketch);
  edit();
  if (JSON.stringify(sketch) === before) return;
  if (!input || input !== typingIn) past.push(before);
  if (past.length > MAX_UNDO) past.shift();
  typingIn = input;
  future.length = 0;
}

function travel(from, to) {
  if (!from.length) return false;
  to.push(JSON.stringify(sketch));
  Object.assign(sketch, JSON.parse(from.pop()));
  typingIn = null;
  return true;
}

export const undo = () => travel(past, future);
export const redo = () => travel(future, past);
export const canUndo = () => past.length > 0;
export const canRedo = () => future.length > 0;

/** Programs may refer to a saved name, so it no longer follows its label. */
export function fixNames() {
  for (const { ui } of everything()) saved.add(ui.id);
}

export const followsLabel = ({ ui }) => !saved.has(ui.id) && !ui.isNamed;

export function nameAfter(label, fallback, others) {
  const letters = label.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const slug = letters.replace(/[^a-z0-9]+/g, "_").replace(/^[^a-z]+/, "");
  return freeName(slug.slice(0, MAX_NAME_LENGTH).replace(/_$/, "") || fallback, others);
}

function freeName(stem, others) {
  let name = stem;
  for (let number = 2; others.some((other) => other.name === name); number++) {
    name = `${stem}_${number}`;
  }
  return name;
}
