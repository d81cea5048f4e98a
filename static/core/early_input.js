// A page is drawn before its scripts have run. They are told afterwards of the fields that were
// edited meanwhile. A button that is pressed then waits for them, or the browser would send its form
// by itself: to the wrong address, with what was typed in the query.
// Not a module, so that it runs first.

{
  const PLAIN = "form[method]:not([hx-post], [data-needs-script]) button:not([type=button], [hx-post], [hx-get])";
  const edited = new Map();
  const untilLoaded = new AbortController();
  const listening = { capture: true, signal: untilLoaded.signal };
  // Only the first: a later one may count on what that has done, which nobody has seen yet.
  let pressed;

  function hold(event) {
    const button = event.isTrusted && event.target.closest("button");
    if (!button || (button.matches(PLAIN) && button.form !== pressed?.form)) return;
    event.preventDefault();
    event.stopPropagation();
    pressed ??= button;
  }

  function replay() {
    untilLoaded.abort();
    for (const [field, wasTicked] of edited) {
      if (field.type === "checkbox") field.checked = wasTicked; // A script may have drawn it anew.
      for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true }));
    }
    const isStillOnOffer = pressed?.getClientRects().length;
    if (isStillOnOffer) pressed.click();
  }

  addEventListener("click", hold, listening);
  addEventListener("input", ({ target }) => edited.set(target, target.checked), listening);
  // The window hears of it after the document, where htmx starts.
  addEventListener("DOMContentLoaded", replay);
}
