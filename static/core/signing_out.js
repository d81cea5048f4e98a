// Drafts and ticks are kept for the tab, and must not be left to its next person.
// Not a module, so that it runs before the button is drawn.

addEventListener("submit", ({ target }) => {
  if (target.matches("#sign-out, #logout-form")) sessionStorage.clear();
});
