// The conversation page: follows the active turn, and keeps the latest words in view.

import { follow } from "../core/events.js";
import { addTools } from "./answers.js";
import { keepUp } from "./catch_up.js";
import { setUpComposer } from "./composer.js";
import { Turn } from "./turn.js";

const [scroller, turns, toLatest, connection, announcer, stopForm] = [
  "scroller", "turns", "to-latest", "connection", "announcer", "stop",
].map((id) => document.getElementById(id));

let staysAtEnd = true;
let lastScrollTop = 0;
let followed = null;

function scrollToEnd() {
  staysAtEnd = true;
  scroller.scrollTop = lastScrollTop = scroller.scrollHeight - scroller.clientHeight;
}

function showStatus(status) {
  // A message that was refused because the agent was busy can now be sent.
  if (!["running", "waiting"].includes(status)) {
    document.querySelector(".dock > [data-problem]").textContent = "";
  }
  const text = announcer.dataset[status] ?? "";
  if (announcer.textContent !== text) announcer.textContent = text;
}

async function followLastTurn() {
  if (!turns.lastElementChild || turns.lastElementChild === followed) return;
  const turn = new Turn(turns.lastElementChild, addTools);
  connection.textContent = "";
  if (!turn.isActive) return;
  followed = turn.element;
  stopForm.elements.run.value = turn.element.dataset.run;
  for await (const event of follow(turn.element.dataset.stream)) {
    if (!turn.element.isConnected) return; // A newer state of the conversation has replaced it.
    if (event.type === "words") {
      turn.showWords(event);
    } else if (event.type === "progress") {
      turn.showProgress(event);
    } else if (event.type === "turn") {
      turn.showParts(event);
      showStatus(event.status);
      if (!turn.isActive) return;
    } else {
      if (event.type === "connected") turn.dropOpenAnswer();
      connection.textContent = connection.dataset[event.type] ?? "";
    }
  }
}

scroller.addEventListener("scroll", () => {
  const isAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 24;
  if (isAtEnd || scroller.scrollTop < lastScrollTop) staysAtEnd = isAtEnd;
  lastScrollTop = scroller.scrollTop;
  toLatest.hidden = staysAtEnd;
});
toLatest.addEventListener("click", scrollToEnd);
// What someone has just opened must not scroll away from them.
turns.addEventListener("click", ({ target }) => {
  if (target.closest("summary, .earlier")) staysAtEnd = false;
});

const resizes = new ResizeObserver(() => {
  if (staysAtEnd && turns.lastElementChild) scrollToEnd();
});
resizes.observe(scroller);
resizes.observe(scroller.firstElementChild);

turns.addEventListener("htmx:afterSwap", ({ detail }) => {
  addTools(turns);
  if (detail.target !== turns) return;
  const added = turns.lastElementChild;
  const isRepeat = turns.querySelector(`[data-run="${added.dataset.run}"]`) !== added;
  if (isRepeat) return added.remove();
  scrollToEnd();
  followLastTurn();
});

if (turns.dataset.last) {
  keepUp(turns, () => {
    addTools(turns);
    showStatus(turns.lastElementChild?.dataset.status);
    followLastTurn();
  });
}

addTools(turns);
setUpComposer();
followLastTurn();
