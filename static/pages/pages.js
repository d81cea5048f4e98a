// A designed page's forms, buttons and side panel. The server draws and checks all of them.

import { reasonOf } from "../core/refusals.js";
import { post } from "../core/requests.js";

const [turns, dialog, sidePanel] = ["turns", "page-dialog", "side-panel"].map((id) =>
  document.getElementById(id),
);

// The server takes an id once. It stays the same until there is an answer, for a retry.
const messageIds = new WeakMap();

function messageIdOf(form) {
  const asked = form.closest("[data-message-id]");
  if (asked) return asked.dataset.messageId;
  if (!messageIds.has(form)) messageIds.set(form, crypto.getRandomValues(new Uint32Array(4)).join("-"));
  return messageIds.get(form);
}

function finish(form) {
  if (form.closest(".asked")) return form.remove();
  dialog?.close();
  if (sidePanel?.matches(":popover-open")) sidePanel.hidePopover();
  for (const field of form.querySelectorAll(".fields :is(input, select, textarea)")) {
    field.value = "";
    field.removeAttribute("aria-invalid");
  }
  for (const note of form.querySelectorAll(".errorlist, .notice.wait, [data-upload-state]")) note.replaceChildren();
}

function upload(chooser) {
  const into = document.getElementById(chooser.dataset.into);
  const state = chooser.parentElement.querySelector("[data-upload-state]");
  const [file] = chooser.files;
  const show = (text, { blocksSending }) => {
    if (chooser.files[0] !== file) return; // Another has been chosen since.
    state.textContent = text;
    chooser.setCustomValidity(blocksSending ? text : "");
  };
  into.value = "";
  show(file ? chooser.dataset.uploading : "", { blocksSending: Boolean(file) });
  if (!file) return;
  const request = post(chooser.dataset.upload);
  request.onerror = () => show(document.body.dataset.offline, { blocksSending: true });
  request.onload = () => {
    if (request.status !== 200) return show(reasonOf(request), { blocksSending: true });
    const answer = new DOMParser().parseFromString(request.responseText, "text/html");
    if (chooser.files[0] === file) into.value = answer.querySelector("[data-id]").dataset.id;
    show("", { blocksSending: false });
  };
  const body = new FormData();
  body.append("file", file);
  request.send(body);
}

document.addEventListener("change", ({ target }) => {
  if (target.matches(".page-form [data-into]")) upload(target);
});
document.addEventListener("input", ({ target }) => messageIds.delete(target.form));

// A quick turn has ended before a double click's second half, or a held key's first repeat.
function ignoreRepeat(event) {
  const isRepeat = event.detail > 1 || (event.repeat && event.key === "Enter");
  if (isRepeat && event.target.closest("[data-starts-turn] button")) event.preventDefault();
}
document.addEventListener("click", ignoreRepeat);
document.addEventListener("keydown", ignoreRepeat);

document.addEventListener("htmx:configRequest", ({ detail }) => {
  if (detail.elt.matches("[data-starts-turn]")) detail.parameters.message_id = messageIdOf(detail.elt);
});

document.addEventListener("htmx:afterRequest", ({ detail: { requestConfig, xhr } }) => {
  const form = requestConfig.elt;
  if (!form.matches("[data-starts-turn]") || xhr.getResponseHeader("HX-Redirect")) return;
  if (xhr.status > 0 && xhr.status < 500) messageIds.delete(form);
  if (xhr.status === 200 && !xhr.getResponseHeader("HX-Retarget")) finish(form);
});

document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target.id === "page-dialog-form") {
    dialog.showModal();
    target.querySelector(".fields :is(input:not([type=hidden]), select, textarea)").focus();
  } else if (target.matches(".page-form")) {
    target.querySelector('[aria-invalid="true"]')?.focus();
  }
});

if (sidePanel) {
  const refresh = () => document.body.dispatchEvent(new Event("turn-changed"));
  const watch = { subtree: true, attributeFilter: ["data-status"], attributeOldValue: true };
  new MutationObserver((changes) => {
    if (changes.some(({ target, oldValue }) => target.dataset.status !== oldValue)) refresh();
  }).observe(turns, watch);
  turns.addEventListener("htmx:afterSwap", refresh);
  sidePanel.addEventListener("htmx:afterRequest", ({ target }) => {
    if (target.id === "prompts" && sidePanel.matches(":popover-open")) sidePanel.hidePopover();
  });
}
