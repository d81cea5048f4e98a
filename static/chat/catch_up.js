// A conversation can go on elsewhere, while this page sleeps or lies behind another.

import { fetchText } from "../core/fetching.js";

const POLL_MS = 20_000; // Not every browser says when its machine has woken up.

const keyOf = (turn) => `${turn.dataset.run} ${turn.dataset.status}`;

/** Catching up could take the edited words away, or add turns that sending would replace unseen. */
const isEditing = (turns) => Boolean(turns.querySelector(".editing"));

async function isBehind(turns) {
  const answer = await fetchText(turns.dataset.last);
  if (!answer) return false;
  const last = JSON.parse(answer);
  const { run, status } = turns.lastElementChild?.dataset ?? {};
  // An active turn has its stream.
  return last.id !== run || (last.status !== status && !["running", "waiting"].includes(status));
}

async function catchUp(turns, onChange) {
  if (isEditing(turns) || !(await isBehind(turns))) return;
  const lastShown = turns.lastElementChild;
  const html = await fetchText(location.href);
  // If a message was sent from here meanwhile, that page is already old.
  if (!html || turns.lastElementChild !== lastShown || isEditing(turns)) return;
  const fresh = new DOMParser().parseFromString(html, "text/html").getElementById("turns");
  const shown = new Map(Array.from(turns.querySelectorAll(".turn"), (turn) => [keyOf(turn), turn]));
  turns.replaceChildren(...Array.from(fresh.children, (turn) => shown.get(keyOf(turn)) ?? turn));
  htmx.process(turns);
  onChange();
}

export function keepUp(turns, onChange) {
  let isAsking = false;
  async function check() {
    if (isAsking || document.hidden) return;
    isAsking = true;
    await catchUp(turns, onChange).finally(() => (isAsking = false));
  }
  document.addEventListener("visibilitychange", check);
  for (const type of ["focus", "online"]) addEventListener(type, check);
  addEventListener("pageshow", ({ persisted }) => persisted && check());
  setInterval(check, POLL_MS);
}
