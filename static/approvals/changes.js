// Keeps the navigation's count, and whatever else asks, up to date with the server.

import { follow } from "../core/events.js";
import { fetchText } from "../core/fetching.js";

const POLL_MS = 20_000; // A hint can be lost, and an escalation sends none.

const badge = document.getElementById("waiting-count");
const updaters = [updateBadge, () => document.body.dispatchEvent(new Event("approvals-changed"))];
let isUpdating = false;
let isBehind = false;

export const onChange = (updater) => updaters.push(updater);

async function updateBadge() {
  const text = badge && await fetchText(badge.dataset.count);
  if (text) badge.textContent = JSON.parse(text).waiting || "";
}

export async function update() {
  isBehind = true;
  if (isUpdating) return;
  isUpdating = true;
  try {
    while (isBehind && !document.hidden) {
      isBehind = false;
      const start = performance.now();
      await Promise.all(updaters.map((updater) => updater()));
      // A page that is slow to draw asks less often.
      await new Promise((resolve) => setTimeout(resolve, Math.min(3 * (performance.now() - start), 5000)));
    }
  } finally {
    isUpdating = false;
  }
}

async function listen() {
  for await (const { type } of follow(badge.dataset.changes)) if (type !== "lost") update();
}

setInterval(update, POLL_MS);
if (badge) listen();
