// Editing a message that was sent: a form takes its place until it is sent again or given up.

function open(button, turns) {
  const asked = button.parentElement;
  const form = document.getElementById("edit-form").content.firstElementChild.cloneNode(true);
  const box = form.elements.text;
  const close = () => {
    form.remove();
    button.focus();
  };
  form.setAttribute("hx-post", button.dataset.edit);
  box.value = asked.querySelector(".question")?.textContent ?? "";
  form.querySelector("[data-cancels]").addEventListener("click", close);
  form.addEventListener("htmx:configRequest", ({ detail }) => {
    detail.parameters.last = turns.lastElementChild.dataset.run;
  });
  box.addEventListener("keydown", (event) => {
    if (isComposing(event)) return;
    if (event.key === "Escape") close();
    if (event.key === "Enter" && !event.shiftKey) {
      event.preventDefault();
      form.requestSubmit();
    }
  });
  asked.after(form);
  htmx.process(form);
  box.focus();
  form.scrollIntoView({ block: "nearest" });
}

/** An input method's own Enter and Escape are about a word. Safari marks them only by the key code. */
const isComposing = (event) => event.isComposing || event.keyCode === 229;

export function setUpEditing(turns) {
  turns.addEventListener("click", ({ target }) => {
    const button = target.closest("[data-edit]");
    if (button) open(button, turns);
  });
  // The control that was used has gone with its turn.
  turns.addEventListener("htmx:afterSwap", ({ detail }) => {
    if (detail.target !== turns || document.activeElement !== document.body) return;
    if (matchMedia("(hover: hover)").matches) document.querySelector("#composer textarea")?.focus();
  });
}
