// Draws the settings of one component from the templates in settings.html.

import * as components from "./components.js";
import { byId, copyOf, element, given, itemFor, labelItem, say } from "./dom.js";
import { describe, findingNote } from "./faults.js";
import { faultOf, sampleOf, wasNotFound } from "./samples.js";
import { find, sketch } from "./sketch.js";

const pane = byId("settings");
const all = (selector, within) => [...within.querySelectorAll(selector)];
const named = (kind) => components.ofKind(kind).map((each) => [each.name, components.titleOf(each)]);
const keys = (tools) => tools.map(({ key }) => [key, key]);

const OPTIONS = {
  tools: () => keys(given.tools),
  ownTools: () => keys(given.tools.filter((tool) => tool.is_own)),
  objectKinds: () => given.objectKinds,
  forms: () => named("form"),
  cards: () => named("card"),
  areas: ({ kind }) => components.areasOf(kind).map((area) => [area, byId(`area-${area}`).textContent]),
};

function optionsOf(name, component) {
  return OPTIONS[name]?.(component) ?? all("option", copyOf(`options-${name}`)).map((o) => [o.value, o.text]);
}

const optionText = (name, value) => new Map(optionsOf(name)).get(value);

export function drawSettings(component, openRowId) {
  if (!component) return pane.replaceChildren(copyOf("nothing-chosen"));
  const isSame = pane.dataset.for === component.ui.id;
  const { scrollTop } = pane;
  const wasSampleOpen = isSame && pane.querySelector("[data-sample]")?.open;
  const panel = copyOf("panel");
  const body = panel.querySelector("[data-body]");
  panel.querySelector("h3").textContent = components.sortLabel(component);
  panel.querySelector("header").append(toolsFor(component, component.kind === "starters" ? ["duplicate", "remove"] : []));
  body.dataset.at = component.ui.id;
  body.append(copyOf(`settings-${component.kind}`), copyOf("settings-common"));
  bind(body, component, component);
  for (const group of all("[data-rows]", body)) drawRows(group, component, openRowId);
  for (const group of all("[data-arguments]", body)) drawArguments(group, component);
  for (const sample of all("[data-sample]", body)) drawSample(sample, component, wasSampleOpen);
  pane.replaceChildren(panel);
  pane.dataset.for = component.ui.id;
  pane.scrollTop = isSame ? scrollTop : 0;
  for (const input of all("[data-key] :is(input, select, textarea)", pane)) {
    input.disabled = !given.editable;
    describe(input, null);
  }
}

/** What changes as someone types. The input that they type in is left alone. */
export function refreshSettings() {
  for (const item of all("[data-item]", pane)) labelItem(item, ...rowLabels(find(item.dataset.item).thing));
  for (const input of all("[data-key=name] input", pane)) {
    if (input !== document.activeElement) input.value = find(input.dataset.owner).thing.name;
  }
  const sample = pane.querySelector("[data-sample]");
  if (!sample) return;
  const { tool, columns } = find(pane.dataset.for).thing;
  if (faultOf(tool) || (wasNotFound(tool) && !columns.length)) sample.open = true;
  const { text, source } = sampleOf(tool);
  sample.querySelector("[data-source]").textContent = text ? say(source) : "";
  if (faultOf(tool)) showSampleFault(faultOf(tool));
}

export function showSampleFault(message) {
  byId("sample-fault")?.remove();
  const note = findingNote("sample-fault", message, "cs-bad");
  note.role = "status";
  byId("sample").after(note);
  describe(byId("sample"), note);
}

function toolsFor(thing, without) {
  const tools = copyOf("item-tools");
  for (const button of all("button", tools)) {
    button.id = `${thing.ui.id}-${button.dataset.action}`;
    button.dataset.owner = thing.ui.id;
    if (without.includes(button.dataset.action)) button.remove();
  }
  return tools;
}

function bind(body, thing, component) {
  for (const part of all("[data-when]", body)) {
    const [key, ...values] = part.dataset.when.split(" ");
    if (!values.includes(thing[key] ?? component[key])) part.remove();
  }
  for (const control of all("[data-key]", body)) {
    const { key } = control.dataset;
    const value = key === "starter_prompts" ? sketch[key] : thing[key];
    const input = inputFor(control.querySelector("input, select, textarea"), component, value);
    connect(control, input, `${thing.ui.id}.${key}`, thing);
    if (input.type === "checkbox") input.checked = value;
    else input.value = Array.isArray(value) ? value.join("\n") : value;
  }
}

/** The template's input, or a picker in its place if the sample has something to pick from. */
function inputFor(input, component, value) {
  const { options, suggests } = input.dataset;
  if (options) return fill(input, optionsOf(options, component), value);
  if (suggests === "columns") {
    // Still free text: the sample may lack a key that other results have.
    const list = element("datalist", { id: "column-paths" });
    list.append(...components.columnsFor(component).map(({ path }) => new Option(path)));
    input.setAttribute("list", list.id);
    input.after(list);
  }
  const places = suggests === "places" ? components.placesFor(component) : [];
  if (!places.length) return input;
  const select = fill(element("select"), places.map(({ path }) => [path, path || say("whole")]), value);
  input.nextElementSibling.remove(); // The hint is about typing.
  input.replaceWith(select);
  return select;
}

function fill(select, options, value) {
  if (!options.some(([each]) => each === value)) {
    select.append(new Option(value || say(options.length ? "choose" : "none"), value));
  }
  select.append(...options.map(([each, text]) => new Option(text, each)));
  return select;
}

function connect(control, input, id, owner) {
  control.dataset.at = control.querySelector("label").htmlFor = input.id = id;
  input.dataset.owner = owner.ui.id;
  const help = control.querySelector(".cs-hint");
  if (help) help.id = `${id}-help`;
}

function rowLabels(row) {
  const details = (...words) => words.filter(Boolean).join(" · ");
  if ("type" in row) return [row.label, details(optionText("type", row.type), row.required && say("required"))];
  if ("format" in row) return [row.label, details(optionText("format", row.format), row.total && say("total"))];
  if ("tone" in row) return [row.label || row.value || say("notSet"), optionText("tone", row.tone)];
  return [row.label || row.name, row.name];
}

function drawRows(group, component, openRowId) {
  const key = group.dataset.rows;
  group.dataset.at = `${component.ui.id}.${key}`;
  for (const row of component[key]) {
    const item = itemFor(row);
    const isOpen = row.ui.id === openRowId;
    item.dataset.at = row.ui.id;
    item.querySelector("[data-open]").ariaExpanded = String(isOpen);
    item.querySelector("[data-open] [data-icon]").textContent = isOpen ? "expand_more" : "chevron_right";
    item.firstElementChild.append(toolsFor(row, isOpen ? ["duplicate"] : ["duplicate", "up", "down"]));
    if (isOpen) {
      const body = item.appendChild(element("div", { className: "ds-controls" }));
      body.append(copyOf(`row-${key}`));
      bind(body, row, component);
    }
    group.querySelector("ol").append(item);
  }
  const offered = components.offeredRows(component, key);
  const chips = offered.map((row, at) => chip(rowLabels(row)[0], at));
  if (offered.length > 1) chips.push(Object.assign(chip("", "all"), { textContent: say("addAll"), ariaLabel: null, className: "ds-chip ds-own" }));
  group.querySelector(".ds-chips").prepend(...chips);
}

function chip(name, offer) {
  const button = element("button", { type: "button", className: "ds-chip", textContent: name });
  button.ariaLabel = say("add", { name });
  button.dataset.add = offer;
  return button;
}

function drawArguments(group, button) {
  const inputs = components.inputsOf(button.tool);
  const strays = Object.keys(button.arguments).filter((name) => !inputs.some((each) => each.name === name));
  group.dataset.at = `${button.ui.id}.arguments`;
  for (const wanted of [...inputs, ...strays.map((name) => ({ name, help: say("unknownArgument") }))]) {
    const control = copyOf("argument").firstElementChild;
    const typed = button.arguments[wanted.name]?.typed ?? "";
    // Never type=number, whose value passes through a float.
    let input = element(wanted.is_nested ? "textarea" : "input", { spellcheck: false, autocomplete: "off" });
    if (wanted.choices?.length) input = fill(element("select"), [["", say("notSet")], ...wanted.choices], typed);
    if (wanted.is_number) input.inputMode = "decimal";
    control.querySelector("input").replaceWith(Object.assign(input, { value: typed }));
    control.querySelector("label").textContent = wanted.name;
    const hints = [wanted.required && say("required"), wanted.help, wanted.is_nested && say("asJson")];
    control.querySelector(".cs-hint").textContent = hints.filter(Boolean).join(" · ");
    input.dataset.argument = wanted.name;
    connect(control, input, `${group.dataset.at}.${wanted.name}`, button);
    group.append(control);
  }
}

function drawSample(details, card, wasOpen) {
  if (!card.tool) return details.remove();
  details.querySelector("textarea").value = sampleOf(card.tool).text;
  details.open = Boolean(wasOpen);
}
