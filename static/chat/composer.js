// Sending: the text box, the suggested prompts and Stop.

import { keepDraft, readDraft } from "../core/drafts.js";
import { hasFiles, setUpAttachments } from "./attachments.js";

/** The server takes an id once, so a message that is sent twice is stored once. */
function renewMessageId(form) {
  const words = crypto.getRandomValues(new Uint32Array(4));
  form.elements.message_id.value = Array.from(words, (word) => word.toString(16)).join("-");
}

function keepIdFresh(form) {
  renewMessageId(form);
  form.addEventListener("htmx:afterRequest", ({ detail }) => {
    // After a lost answer the id stays, for the retry; so it does while the next page loads.
    const isSettled = detail.xhr.status > 0 && detail.xhr.status < 500;
    if (isSettled && !detail.xhr.getResponseHeader("HX-Redirect")) renewMessageId(form);
  });
}

function setUpTextBox(form) {
  const box = form.elements.text;
  const { draft } = form.dataset;
  const textChanged = () => {
    box.style.height = "auto";
    box.style.height = `${box.scrollHeight}px`;
    if (draft) keepDraft(draft, box.value);
  };
  if (draft) box.value ||= readDraft(draft) ?? "";
  if (box.value) textChanged();
  box.addEventListener("input", () => {
    renewMessageId(form);
    textChanged();
  });
  box.addEventListener("keydown", (event) => {
    // An input method's own Enter confirms a word. Safari marks it only by the key code.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    form.requestSubmit();
  });
  form.addEventListener("htmx:beforeRequest", (event) => {
    if (!box.value.trim() && !hasFiles()) event.preventDefault();
  });
  form.addEventListener("htmx:afterRequest", ({ detail }) => {
    const sent = detail.requestConfig.formData.get("text");
    const isStored = detail.xhr.status === 200;
    if (isStored && box.value.startsWith(sent)) box.value = box.value.slice(sent.length);
    textChanged();
  });
  // Stop takes the place of Send, so the second half of a double click would land on it.
  form.querySelector(".stop").addEventListener("click", (event) => {
    if (event.detail > 1) event.preventDefault();
  });
}

export function setUpComposer() {
  const forms = document.querySelectorAll("#composer, #prompts");
  forms.forEach(keepIdFresh);
  setUpAttachments(forms, () => forms.forEach(renewMessageId));
  document.querySelectorAll("#composer").forEach(setUpTextBox);
}
