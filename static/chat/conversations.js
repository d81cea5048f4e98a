// The list of conversations and the head of the open one: search, rename, pin, export, delete.

import { keepDraft, readDraft } from "../core/drafts.js";
import { setUpEditing } from "./editing.js";
import { showFoundTurn } from "./found.js";

const MENU_HEIGHT = 220;

const [find, list, menu, head, turns] = [
  "find", "conversations", "conversation-menu", "conversation-head", "turns",
].map((id) => document.getElementById(id));
const { q: query, shown } = find.elements;

const refresh = () => htmx.trigger(document.body, "conversations-changed");
let lastList = "";

// The list

query.addEventListener("input", () => (shown.value = shown.dataset.first));
list.addEventListener("click", ({ target }) => {
  if (target.dataset.shown) shown.value = target.dataset.shown;
  // The results are still there on the page that one of them leads to.
  if (target.closest("a")) keepDraft("search", query.value);
});
list.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.serverResponse === lastList) detail.shouldSwap = false;
  lastList = detail.serverResponse;
});
list.addEventListener("htmx:afterSwap", () => {
  const now = document.getElementById("current")?.dataset;
  if (!now || !head) return;
  document.title = now.title + document.title.slice(document.title.lastIndexOf(" · "));
  head.dataset.title = head.querySelector("h1").textContent = now.title;
  head.dataset.pinned = head.querySelector('[data-act="pin"]').ariaPressed = now.pinned;
});

// Menus

function place(popover, button) {
  const { right, top, bottom } = button.getBoundingClientRect();
  const opensUpwards = bottom > Math.max(innerHeight - MENU_HEIGHT, innerHeight / 2);
  Object.assign(popover.style, {
    right: `${Math.max(document.documentElement.clientWidth - right, 8)}px`,
    top: opensUpwards ? "auto" : `${bottom + 2}px`,
    bottom: opensUpwards ? `${innerHeight - top + 2}px` : "auto",
  });
}

function aimMenuAt(row) {
  const { conversation, title, pinned } = row.dataset;
  Object.assign(menu.dataset, { conversation, title, pinned });
  for (const link of menu.querySelectorAll("a")) link.href = conversation + link.dataset.export;
  row.classList.add("is-chosen");
}

menu.addEventListener("toggle", ({ newState }) => {
  if (newState === "closed") list.querySelector(".is-chosen")?.classList.remove("is-chosen");
});

// Changes

/** Resolves to whether it was done. A refusal is shown near `source`. */
async function post(source, address, values) {
  let isDone = false;
  source.addEventListener("htmx:afterRequest", ({ detail }) => (isDone = detail.successful), { once: true });
  await htmx.ajax("POST", address, { source, values, swap: "none" }).catch(() => {});
  return isDone;
}

function ask(id, address, prepare) {
  const dialog = document.getElementById(id);
  const form = dialog.querySelector("form");
  form.querySelector("[data-problem]").textContent = "";
  form.querySelector("[data-closes]").onclick = () => dialog.close();
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (!form.matches(".htmx-request") && (await post(form, address))) dialog.close();
  };
  if (menu.matches(":popover-open")) menu.hidePopover();
  dialog.showModal();
  prepare(form);
}

const actions = {
  rename({ conversation, title }) {
    ask("rename", `${conversation}change`, ({ elements }) => {
      elements.title.value = title;
      elements.title.select();
    });
  },
  async pin({ conversation, pinned }, button) {
    const isDone = await post(button, `${conversation}change`, { pinned: pinned !== "true" });
    if (isDone && menu.contains(button) && menu.matches(":popover-open")) menu.hidePopover();
  },
  delete({ conversation, title }) {
    ask("delete", `${conversation}delete`, (form) => {
      form.querySelector("[data-name]").textContent = title;
      form.elements.stay.value = conversation === head?.dataset.conversation ? "" : "yes";
    });
  },
};

document.addEventListener("click", ({ target }) => {
  const owner = target.closest("[data-conversation]");
  const control = owner && target.closest("button, [data-export]");
  if (!control) return;
  if (control.popoverTargetElement === menu) aimMenuAt(owner);
  if (control.popoverTargetElement) place(control.popoverTargetElement, control);
  if (control.dataset.export) control.closest("[popover]").hidePopover();
  actions[control.dataset.act]?.(owner.dataset, control);
});

if (head) {
  new MutationObserver((changes) => {
    if (changes.some(({ target, oldValue }) => target.dataset.status !== oldValue)) refresh();
  }).observe(turns, { subtree: true, attributeFilter: ["data-status"], attributeOldValue: true });
  setUpEditing(turns);
  addEventListener("hashchange", () => showFoundTurn(turns));
}

addEventListener("load", () => {
  query.value ||= readDraft("search") ?? "";
  keepDraft("search", "");
  if (query.value) refresh();
  if (head) showFoundTurn(turns);
});
