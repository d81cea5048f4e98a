// The console's own behaviour. Its security policy allows no inline script.

document.addEventListener("click", async ({ target }) => {
  if (target.matches("[data-tick-all]")) {
    const boxes = [...target.closest("[data-ticks]").querySelectorAll("[type=checkbox]")];
    const tick = boxes.some((box) => !box.checked);
    for (const box of boxes) box.checked = tick;
  }
  if (target.matches("[data-copy]")) {
    const source = document.getElementById(target.dataset.copy);
    // Selected too: on plain HTTP there is no clipboard, and the person presses Ctrl-C.
    getSelection().selectAllChildren(source);
    if (!navigator.clipboard) return;
    await navigator.clipboard.writeText(source.textContent);
    target.textContent = target.dataset.copied;
  }
});

// Here and not in a module, so that no button can be pressed before it asks.
document.addEventListener("click", (event) => {
  const question = event.target.closest("[data-ask]")?.dataset.ask;
  if (question && !confirm(question)) event.preventDefault();
});

// A refused field must not stay hidden in a section that is folded away.
document.addEventListener("DOMContentLoaded", () => {
  for (const section of document.querySelectorAll("details:has(.errorlist)")) section.open = true;
});

// A form that takes time says so, and is not sent again meanwhile.
document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-takes-time]")) return;
  if (event.target.classList.contains("cs-busy")) event.preventDefault();
  event.target.classList.add("cs-busy");
});
addEventListener("pageshow", () => document.querySelector(".cs-busy")?.classList.remove("cs-busy"));

// Unfold takes every file input for its own widget, and writes the name into a text box nearby.
document.addEventListener("change", (event) => {
  if (event.target.matches(".cs-input[type=file]")) event.stopPropagation();
}, { capture: true });
