// A form that the server reads back while it is filled in.
//
// Every edit posts the form as a preview. From the answer, parts marked data-refreshed are always
// taken, and parts marked data-redrawn when an edit changed which controls are needed. A newer edit
// cancels an older request, so an answer never puts back what the person has since changed.

const TYPING_PAUSE_MS = 200;

const editor = document.querySelector("[data-live-form]");
const form = editor?.closest("form");
let request, timer, focusId;
let needsRedraw = false;
let nextKey = Date.now();

function update({ redraw }) {
  needsRedraw ||= redraw;
  request?.abort();
  clearTimeout(timer);
  editor.setAttribute("aria-busy", "true");
  timer = setTimeout(preview, needsRedraw ? 0 : TYPING_PAUSE_MS);
}

async function preview() {
  const { signal } = (request = new AbortController());
  const body = new URLSearchParams(new FormData(form));
  body.set("preview", "1");
  const html = await fetch(location.href, { method: "POST", body, signal, redirect: "error" })
    .then((response) => (response.ok ? response.text() : null))
    .catch(() => null);
  if (signal.aborted) return;
  editor.querySelector("[data-unreachable]").hidden = html !== null;
  if (html === null) return;
  show(new DOMParser().parseFromString(html, "text/html"));
  editor.removeAttribute("aria-busy");
}

function show(answer) {
  // Refusals belong to a save. Until then, the read-back says what is missing.
  for (const refusal of answer.querySelectorAll("[data-refusal]")) refusal.remove();
  const { id, selectionStart, selectionEnd } = document.activeElement;
  const parts = needsRedraw ? "[data-refreshed], [data-redrawn]" : "[data-refreshed]";
  for (const part of editor.querySelectorAll(parts)) {
    part.replaceChildren(...answer.getElementById(part.id).childNodes);
  }
  if (needsRedraw) {
    const wanted = focusId && editor.querySelector(`[id^="${focusId}"]`);
    const focused = wanted ?? document.getElementById(id);
    focused?.focus({ preventScroll: true });
    if (!wanted && selectionStart != null) focused?.setSelectionRange?.(selectionStart, selectionEnd);
  }
  needsRedraw = false;
  focusId = null;
}

editor?.addEventListener("input", ({ target }) => {
  target.closest(".cs-condition, .cs-part")?.querySelector("[data-refusal]")?.remove();
  update({ redraw: target.matches("[data-redraws]") });
});

editor?.addEventListener("click", ({ target }) => {
  if (target.matches("[data-add]")) {
    const key = { type: "hidden", name: `${target.dataset.add}-key`, value: nextKey++ };
    target.before(Object.assign(document.createElement("input"), key));
    focusId = `id_${target.dataset.add}-${key.value}`;
  } else if (target.matches("[data-remove]")) {
    const item = target.closest("[data-item]");
    focusId = `add-${item.querySelector("[type=hidden]").name.replace(/-key$/, "")}`;
    item.remove();
  } else {
    return;
  }
  update({ redraw: true });
});
