// The card's "Reject…" button opens its form, and a redrawn card keeps what was typed in it.

function disclose(button, isOpen) {
  const form = document.getElementById(button.getAttribute("aria-controls"));
  button.setAttribute("aria-expanded", isOpen);
  form.hidden = !isOpen;
  return form;
}

document.addEventListener("click", (event) => {
  const { target } = event;
  // A decided card shrinks, so the second half of a double click could land on the next one.
  if (event.detail > 1 && target.closest(".card button")) return event.preventDefault();
  const button = target.closest("[data-discloses]");
  if (!button) return;
  const wasOpen = button.getAttribute("aria-expanded") === "true";
  disclose(button, !wasOpen).querySelector("textarea").focus();
});

/** Put `fresh` in the place of `old`, keeping what the person had opened, typed, ticked and focused. */
export function redraw(old, fresh) {
  const focused = old.contains(document.activeElement) && document.activeElement;
  const twin = (element) => element.id && fresh.querySelector(`#${CSS.escape(element.id)}`);
  old.replaceWith(fresh);
  if (old.querySelector("details[open]")) fresh.querySelector("details")?.setAttribute("open", "");
  for (const button of old.querySelectorAll('[data-discloses][aria-expanded="true"]')) {
    if (twin(button)) disclose(twin(button), true);
  }
  for (const box of old.querySelectorAll("input:checked")) {
    if (twin(box)) twin(box).checked = true;
  }
  for (const field of old.querySelectorAll("textarea")) {
    if (twin(field)) {
      twin(field).value = field.value;
      twin(field).setSelectionRange(field.selectionStart, field.selectionEnd);
    } else if (field.value && !field.closest(".htmx-request")) {
      // Someone else has settled the call. The words stay, to be copied.
      field.readOnly = true;
      field.closest(".field").querySelector(".help")?.remove();
      twin(field.closest(".card").querySelector("h2"))?.closest(".card").append(field.closest(".field"));
    }
  }
  if (focused && twin(focused)) twin(focused).focus({ preventScroll: true });
  htmx.process(fresh);
}
