// The page designer: what each action does, checking as one types, and saving.

import * as components from "./components.js";
import { announce, byId, given, itemFor, keepingFocus, labelItem, root, say } from "./dom.js";
import { firstFault, hasFault, noteFindings, paintFindings } from "./faults.js";
import { enableMoving } from "./moving.js";
import { expectPreview, highlight, settle, setWidth, showPreview } from "./preview.js";
import * as samples from "./samples.js";
import { ask } from "./server.js";
import { drawSettings, refreshSettings, showSampleFault } from "./settings.js";
import * as state from "./sketch.js";

const TYPING_PAUSE_MS = 250;

const { change, find, fresh, sketch } = state;
const areaLists = [...root.querySelectorAll("[data-area]")];
const buttonFor = (action) => root.querySelector(`.ds-bar [data-action=${action}]`);
const itemOf = (id) => root.querySelector(`[data-item="${id}"]`);
const nameOf = (item) => item.querySelector("[data-label]").textContent;
const current = () => JSON.stringify(state.forServer());
const chosen = () => find(chosenId).thing;

let stored = { opened: given.opened, etag: given.etag };
let savedAs, chosenId, openRowId, timer, request;
let previewedIds = [];
let wasSaved = false;
let isSaving = false;
let checkFailed = false;

// Drawing

function draw() {
  keepingFocus(() => {
    for (const list of areaLists) {
      list.replaceChildren(...sketch.page.filter(({ area }) => area === list.dataset.area).map(entryFor));
    }
    drawSettings(chosen(), openRowId);
    refresh();
  });
}

function entryFor(component) {
  const item = itemFor(component);
  item.querySelector("[data-open]").ariaCurrent = component.ui.id === chosenId ? "true" : null;
  item.querySelector("[data-open] [data-icon]").replaceWith(components.tileOf(component).firstChild.cloneNode(true));
  return item;
}

function refresh() {
  for (const component of sketch.page) {
    labelItem(itemOf(component.ui.id), components.titleOf(component), components.sortLabel(component));
  }
  paintFindings();
  refreshSettings();
  highlight(chosen()?.name);
  const isUnsaved = current() !== savedAs;
  const standing = isUnsaved ? say("unsaved") : wasSaved ? say("saved") : "";
  if (byId("standing").textContent !== standing) byId("standing").textContent = standing;
  byId("go-publish").hidden = isUnsaved || !wasSaved;
  buttonFor("undo").ariaDisabled = String(!state.canUndo());
  buttonFor("redo").ariaDisabled = String(!state.canRedo());
}

function notify(text) {
  Object.assign(byId("notice"), { textContent: text, hidden: !text });
}

const revealNotice = () => byId("notice").scrollIntoView({ block: "center" });

function choose(id) {
  chosenId = id;
  draw();
}

const chooseByName = (name) => choose(sketch.page.find((each) => each.name === name)?.ui.id);

function focusFirstInput(within) {
  const input = within.querySelector("input, select, textarea");
  input?.focus();
  input?.select?.();
}

// Checking and saving

function checkSoon(pause = 0) {
  request?.abort();
  clearTimeout(timer);
  expectPreview();
  timer = setTimeout(check, pause);
}

async function check() {
  const { signal } = (request = new AbortController());
  const tools = components.ofKind("card").map(({ tool }) => tool).filter(Boolean);
  const body = { samples: await samples.textsOf(tools), sketch: state.forServer() };
  const answer = await ask(root.dataset.check, body, signal);
  if (signal.aborted) return;
  if (answer.detail || checkFailed) notify(answer.detail ?? "");
  checkFailed = Boolean(answer.detail);
  if (checkFailed) return settle();
  noteFindings(answer.faults, answer.problems);
  if (!firstFault() && byId("notice").textContent === say("refused")) notify("");
  updatePreview(answer.preview);
  if (!samples.noteReadings(answer.samples).includes(chosen()?.tool)) return refresh();
  const before = current();
  if (given.editable && chosen().kind === "card" && !chosen().statuses.length) {
    change(() => components.aim(chosen()));
  }
  draw();
  if (current() !== before) checkSoon();
}

/** A faulty component is left out. The one being edited should not vanish at each half-typed word. */
function updatePreview(html) {
  if (hasFault(chosenId) && previewedIds.includes(chosenId)) return settle();
  previewedIds = sketch.page.map(({ ui }) => ui.id).filter((id) => !hasFault(id));
  showPreview(html, components.ofKind("starters")[0].name, chooseByName);
}

async function save() {
  if (isSaving) return;
  const sent = current();
  isSaving = true;
  const answer = await ask(root.dataset.save, { ...stored, sketch: state.forServer() });
  isSaving = false;
  // Faults and merges are of what was sent, so they would miss what was typed meanwhile.
  if ((answer.faults || answer.merged) && current() !== sent) return save();
  if (answer.detail) {
    notify(answer.detail);
    return revealNotice();
  }
  if (answer.faults) return showRefusal(answer.faults);
  stored = { opened: answer.opened, etag: answer.etag };
  if (answer.merged) return showStale(answer);
  [savedAs, wasSaved] = [sent, true];
  state.fixNames();
  notify("");
  refresh();
}

function showRefusal(faults) {
  noteFindings(faults);
  const trail = firstFault();
  openRowId = trail[2];
  notify(say("refused"));
  choose(trail[0]);
  (byId(trail.at(-1)) ?? byId(`${chosenId}-open`)).focus();
}

function showStale({ opened, merged, notice }) {
  const name = chosen()?.name;
  savedAs = JSON.stringify(opened);
  state.load(merged);
  noteFindings([]);
  Object.assign(byId("notice"), { innerHTML: notice, hidden: false });
  chooseByName(name);
  revealNotice();
  checkSoon();
}

// Editing

function edit(action) {
  change(action);
  draw();
  checkSoon();
}

function announcePlace(word, id) {
  const item = itemOf(id);
  const list = item.parentElement;
  announce(word, {
    name: nameOf(item),
    position: [...list.children].indexOf(item) + 1,
    count: list.children.length,
    list: list.ariaLabel ?? byId(`area-${list.dataset.area}`).textContent,
  });
}

function insert(list, thing, next) {
  if (list.includes(thing)) list.splice(list.indexOf(thing), 1);
  list.splice(next ? list.indexOf(next) : list.length, 0, thing);
}

function add(component, area, next) {
  if (state.stated().length >= given.maxComponents) return notify(say("full", { count: given.maxComponents }));
  chosenId = component.ui.id;
  openRowId = component.fields?.[0].ui.id;
  edit(() => {
    components.set({ thing: component, component }, "area", area);
    insert(sketch.page, component, next);
  });
  announcePlace("added", chosenId);
  focusFirstInput(byId("settings"));
}

function listsFor(source) {
  if (!given.editable) return [];
  const kind = source.dataset.new ? components.kindOf(source.dataset.new) : find(source.dataset.item).thing.kind;
  if (!kind) return [source.parentElement];
  return areaLists.filter(({ dataset }) => components.areasOf(kind).includes(dataset.area));
}

function place(source, { dataset: { area } }, nextItem) {
  const next = find(nextItem?.dataset.item).thing;
  if (source.dataset.new) return add(components.newComponent(source.dataset.new), area, next);
  const found = find(source.dataset.item);
  edit(() => {
    if (area) components.set(found, "area", area);
    insert(found.list, found.thing, next);
  });
  announcePlace("moved", source.dataset.item);
}

const stays = (item) => announce("stays", { name: nameOf(item) });
const step = enableMoving(root, { listsFor, place, stays });

function travel(go, word) {
  if (!go()) return;
  draw();
  checkSoon();
  announce(word);
}

const ACTIONS = {
  save,
  undo: () => travel(state.undo, "undone"),
  redo: () => travel(state.redo, "redone"),
  up: (id) => step(itemOf(id), -1),
  down: (id) => step(itemOf(id), 1),
  duplicate(id) {
    const { thing, list } = find(id);
    const copy = fresh({ ...thing, name: state.nameAfter(thing.name, thing.kind, list) });
    add(copy, thing.area, list[list.indexOf(thing) + 1]);
  },
  remove(id) {
    const { thing, list, component } = find(id);
    const item = itemOf(id);
    const neighbour = (item.nextElementSibling ?? item.previousElementSibling)?.dataset.item;
    edit(() => list.splice(list.indexOf(thing), 1));
    announce("removed", { name: nameOf(item) });
    (byId(`${neighbour ?? component.ui.id}-open`) ?? byId("outline").querySelector("[data-open]")).focus();
  },
};

function addRows(button) {
  const key = button.closest("[data-rows]").dataset.rows;
  const offer = button.dataset.add;
  const offered = components.offeredRows(chosen(), key);
  const picked = offer === "all" ? offered : [offered[offer] ?? components.newRow(key, chosen()[key])];
  const rows = picked.map(fresh);
  const { id } = rows.at(-1).ui;
  openRowId = offer ? null : id;
  edit(() => chosen()[key].push(...rows));
  announcePlace("added", id);
  if (!offer) return focusFirstInput(itemOf(id));
  (itemOf(id).closest("[data-rows]").querySelector("[data-add]") ?? byId(`${id}-open`)).focus();
}

async function takeSample(source) {
  const { tool } = chosen();
  const wasFound = await samples.take(tool, [source]);
  if (chosen()?.tool !== tool) return;
  if (!wasFound) return showSampleFault(say(source === "schema" ? "noSchema" : "noPlayground"));
  draw();
  checkSoon();
}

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
    openRowId = openRowId === id ? null : id;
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
  if (current() !== savedAs) event.preventDefault();
});

new ResizeObserver(() => {
  root.style.setProperty("--ds-top", `${root.getBoundingClientRect().top + scrollY}px`);
}).observe(document.querySelector(".cs-tabs"));

state.load(given.opened);
savedAs = current();
chooseWidth(root.querySelector(innerWidth < 700 ? "[data-width]:last-child" : "[data-width]"));
draw();
checkSoon();
