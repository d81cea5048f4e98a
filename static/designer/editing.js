// What each action does to the sketch.

import { checkSoon } from "./checking.js";
import * as components from "./components.js";
import { announce, byId, given, root, say } from "./dom.js";
import { areaLists, chosen, draw, focusFirstInput, itemOf, notify, view } from "./drawing.js";
import { enableMoving } from "./moving.js";
import * as samples from "./samples.js";
import { save } from "./saving.js";
import { showSampleFault } from "./settings.js";
import * as state from "./sketch.js";

const { change, find, fresh, sketch } = state;
const nameOf = (item) => item.querySelector("[data-label]").textContent;

export function edit(action) {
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

export function add(component, area, next) {
  if (state.stated().length >= given.maxComponents) return notify(say("full", { count: given.maxComponents }));
  view.chosenId = component.ui.id;
  view.openRowId = component.fields?.[0].ui.id;
  edit(() => {
    components.set({ thing: component, component }, "area", area);
    insert(sketch.page, component, next);
  });
  announcePlace("added", view.chosenId);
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

export const ACTIONS = {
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

export function addRows(button) {
  const key = button.closest("[data-rows]").dataset.rows;
  const offer = button.dataset.add;
  const offered = components.offeredRows(chosen(), key);
  const picked = offer === "all" ? offered : [offered[offer] ?? components.newRow(key, chosen()[key])];
  const rows = picked.map(fresh);
  const { id } = rows.at(-1).ui;
  view.openRowId = offer ? null : id;
  edit(() => chosen()[key].push(...rows));
  announcePlace("added", id);
  if (!offer) return focusFirstInput(itemOf(id));
  (itemOf(id).closest("[data-rows]").querySelector("[data-add]") ?? byId(`${id}-open`)).focus();
}

export async function takeSample(source) {
  const { tool } = chosen();
  const wasFound = await samples.take(tool, [source]);
  if (chosen()?.tool !== tool) return;
  if (!wasFound) return showSampleFault(say(source === "schema" ? "noSchema" : "noPlayground"));
  draw();
  checkSoon();
}
