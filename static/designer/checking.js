// Having the server check the sketch as one types, and showing its preview.

import * as components from "./components.js";
import { byId, given, root, say } from "./dom.js";
import { chooseByName, chosen, current, draw, notify, refresh, view } from "./drawing.js";
import { firstFault, hasFault, noteFindings } from "./faults.js";
import { expectPreview, settle, showPreview } from "./preview.js";
import * as samples from "./samples.js";
import { ask } from "./server.js";
import * as state from "./sketch.js";

const { change, sketch } = state;

let timer, request;
let previewedIds = [];
let checkFailed = false;

export function checkSoon(pause = 0) {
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
  if (hasFault(view.chosenId) && previewedIds.includes(view.chosenId)) return settle();
  previewedIds = sketch.page.map(({ ui }) => ui.id).filter((id) => !hasFault(id));
  showPreview(html, components.ofKind("starters")[0].name, chooseByName);
}
