// The chat's own drawing of the page, scaled to fit.

import { byId, element, say } from "./dom.js";

const stage = byId("preview");
let width, frame, shownHtml, chosenName;

const wrappers = () => [...(frame?.contentDocument.querySelectorAll("[data-component]") ?? [])];

/** The next frame loads unseen, so that typing does not make the preview flicker. */
export function showPreview(html, startersName, onChoose) {
  if (html === shownHtml) return settle();
  shownHtml = html;
  for (const unfinished of stage.querySelectorAll(".ds-loading")) unfinished.remove();
  const next = element("iframe", { title: say("preview"), className: "ds-loading", srcdoc: html });
  next.addEventListener("load", () => {
    const starters = next.contentDocument.getElementById("prompts");
    if (starters && !starters.closest("[data-component]")) starters.dataset.component = startersName;
    followTheme();
    next.contentWindow.scrollTo(0, frame?.contentWindow.scrollY ?? 0);
    next.contentDocument.addEventListener("click", (event) => {
      event.preventDefault();
      // By position: what is inert is never the target of a click.
      const clicked = wrappers().findLast((wrapper) => holds(wrapper, event));
      if (clicked) onChoose(clicked.dataset.component);
    });
    next.contentDocument.addEventListener("submit", (event) => event.preventDefault());
    frame?.remove();
    frame = next;
    frame.className = "";
    highlight(chosenName);
    settle();
  });
  stage.append(next);
  fit();
}

export const expectPreview = () => (stage.ariaBusy = "true");
export const settle = () => (stage.ariaBusy = String(Boolean(stage.querySelector(".ds-loading"))));

function holds(wrapper, { clientX: x, clientY: y }) {
  const { left, right, top, bottom } = wrapper.getBoundingClientRect();
  return x >= left && x <= right && y >= top && y <= bottom;
}

export function highlight(name) {
  chosenName = name;
  for (const wrapper of wrappers()) {
    const isChosen = wrapper.dataset.component === name;
    const outline = isChosen ? "2px solid #5590cc" : "";
    Object.assign(wrapper.style, { outline, outlineOffset: "4px", borderRadius: "8px", cursor: "pointer" });
  }
  // Not scrollIntoView, which would scroll the console too.
  const box = wrappers().find(({ dataset }) => dataset.component === name)?.getBoundingClientRect();
  const view = frame?.contentWindow;
  if (box && (box.top < 0 || box.bottom > view.innerHeight)) {
    view.scrollBy(0, box.top - Math.max(16, (view.innerHeight - box.height) / 2));
  }
}

export function setWidth(pixels) {
  width = pixels;
  fit();
  highlight(chosenName);
}

function fit() {
  const scale = Math.min(1, stage.clientWidth / width);
  for (const { style } of stage.querySelectorAll("iframe")) {
    style.width = `${width}px`;
    style.height = `${stage.clientHeight / scale}px`;
    style.transform = `translateX(-50%) scale(${scale})`;
  }
}

function followTheme() {
  const theme = document.documentElement.classList.contains("dark") ? "dark" : "light";
  for (const each of stage.querySelectorAll("iframe")) {
    each.contentDocument.documentElement?.setAttribute("data-theme", theme);
  }
}

new ResizeObserver(fit).observe(stage);
new MutationObserver(followTheme).observe(document.documentElement, { attributeFilter: ["class"] });
