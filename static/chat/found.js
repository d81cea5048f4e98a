// Goes to the turn that a search found, loading earlier ones until it is there.

export function showFoundTurn(turns) {
  const run = location.hash.match(/^#at-([0-9a-f-]{36})$/)?.[1];
  if (!run) return;
  const turn = turns.querySelector(`[data-run="${run}"]`);
  const earlier = turns.querySelector(".earlier");
  if (turn) {
    history.replaceState(null, "", location.pathname);
    turns.querySelector(".is-found")?.classList.remove("is-found");
    turn.classList.add("is-found");
    document.querySelector("#sidebar:popover-open")?.hidePopover();
    // After the page has gone to its end, which it does whenever it grows.
    requestAnimationFrame(() => requestAnimationFrame(() => turn.scrollIntoView({ block: "center" })));
  } else if (earlier) {
    turns.addEventListener("htmx:afterSettle", () => setTimeout(showFoundTurn, 0, turns), { once: true });
    earlier.click();
  }
}
