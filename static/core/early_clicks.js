// A page is drawn before its scripts have run. A button that is pressed then waits for them, or the
// browser would send its form by itself: to the wrong address, with what was typed in the query.
// Not a module, so that it runs first.

{
  const pressed = new Set();

  const needsNoScript = (button) =>
    button.matches("form[method]:not([hx-post]) button:not([type=button], [hx-post], [hx-get])");

  function hold(event) {
    const button = event.isTrusted && event.target.closest("button");
    if (!button || needsNoScript(button)) return;
    event.preventDefault();
    event.stopPropagation();
    pressed.add(button);
  }

  addEventListener("click", hold, true);
  // The window hears of it after the document, where htmx starts.
  addEventListener("DOMContentLoaded", () => {
    removeEventListener("click", hold, true);
    for (const button of pressed) button.click();
  });
}
