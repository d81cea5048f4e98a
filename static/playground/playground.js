// The playground: the chat's own composer and turns, with up to two answers streaming at once.

import { setUpComposer } from "../chat/composer.js";
import { Turn } from "../chat/turn.js";
import { follow } from "../core/events.js";
import "../core/page.js";

const [panel, log, composer, connection, announcer, unsaved] = [
  "playground", "playground-log", "composer", "connection", "announcer", "unsaved",
].map((id) => document.getElementById(id));

let staysAtEnd = true;

function keepEndInView() {
  if (staysAtEnd) log.scrollTop = log.scrollHeight;
}

async function followTurn(element) {
  const turn = new Turn(element);
  if (!turn.isActive) return;
  announcer.textContent = "";
  for await (const event of follow(element.dataset.stream)) {
    if (!element.isConnected) return; // A new conversation has begun.
    if (event.type === "words") {
      turn.showWords(event);
    } else if (event.type === "progress") {
      turn.showProgress(event);
    } else if (event.type === "turn") {
      turn.showParts(event);
    } else {
      if (event.type === "connected") turn.dropOpenAnswer();
      connection.textContent = connection.dataset[event.type] ?? "";
    }
    keepEndInView();
    if (!turn.isActive) break;
  }
  announcer.textContent = announcer.dataset[element.dataset.status] ?? "";
}

function followLastExchange() {
  staysAtEnd = true;
  keepEndInView();
  log.querySelectorAll(".cs-exchange:last-child .turn").forEach(followTurn);
}

log.addEventListener("scroll", () => {
  staysAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 24;
});
log.addEventListener("click", ({ target }) => {
  if (target.closest("summary")) staysAtEnd = false;
  if (!target.matches("[data-suggestion]")) return;
  composer.elements.text.value = target.textContent;
  composer.requestSubmit();
});
log.addEventListener("htmx:afterSwap", ({ detail }) => {
  if (detail.target.id !== "exchanges") return;
  const added = detail.target.lastElementChild;
  const { run } = added.querySelector(".turn").dataset;
  const isRepeat = log.querySelectorAll(`[data-run="${run}"]`).length > 1;
  if (isRepeat) added.remove();
  else followLastExchange();
});
composer.addEventListener("htmx:beforeRequest", (event) => {
  if (log.querySelector('.turn[data-status="running"]')) event.preventDefault();
});

const draftForm = document.getElementById("agent_form");
const typed = () => new URLSearchParams(new FormData(draftForm)).toString();
if (draftForm && unsaved.hidden) {
  const saved = typed();
  for (const type of ["input", "change", "click"]) {
    document.addEventListener(type, () => (unsaved.hidden = typed() === saved));
  }
}

const { offline, failed, outOfDate } = panel.dataset;
Object.assign(document.body.dataset, { offline, failed, outOfDate }); // Where page.js looks.
new ResizeObserver(keepEndInView).observe(log);
setUpComposer();
followLastExchange();
