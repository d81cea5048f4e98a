// Saving, and what follows when it is refused or someone else was first.

import { checkSoon } from "./checking.js";
import { byId, given, root, say } from "./dom.js";
import { choose, chooseByName, chosen, current, notify, refresh, revealNotice, view } from "./drawing.js";
import { firstFault, noteFindings } from "./faults.js";
import { ask } from "./server.js";
import * as state from "./sketch.js";

let stored = { opened: given.opened, etag: given.etag };
let isSaving = false;

export async function save() {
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
  [view.savedAs, view.wasSaved] = [sent, true];
  state.fixNames();
  notify("");
  refresh();
}

function showRefusal(faults) {
  noteFindings(faults);
  const trail = firstFault();
  view.openRowId = trail[2];
  notify(say("refused"));
  choose(trail[0]);
  (byId(trail.at(-1)) ?? byId(`${view.chosenId}-open`)).focus();
}

function showStale({ opened, merged, notice }) {
  const name = chosen()?.name;
  view.savedAs = JSON.stringify(opened);
  state.load(merged);
  noteFindings([]);
  Object.assign(byId("notice"), { innerHTML: notice, hidden: false });
  chooseByName(name);
  revealNotice();
  checkSoon();
}
