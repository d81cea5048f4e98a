// Moving an item within and between lists, by mouse, pen, touch or arrow keys.
//
// `listsFor(source)` gives the lists that take a source: an item, or a tile of the palette.
// `place(source, list, next)` puts it there, ahead of the item `next` or else at the end.

import { element } from "./dom.js";

const SLACK = 5; // Pixels that a click may wander before it is a drag.
const EDGE = 40;
const SCROLL_STEP = 10;

export function enableMoving(root, { listsFor, place, stays }) {
  /** One place up (-1) or down (1), and from the end of a list into the next. */
  function step(item, direction) {
    const list = item.parentElement;
    const neighbour = direction < 0 ? item.previousElementSibling : item.nextElementSibling;
    if (neighbour) return place(item, list, direction < 0 ? neighbour : neighbour.nextElementSibling);
    const lists = listsFor(item);
    const beyond = lists[lists.indexOf(list) + direction];
    if (beyond) return place(item, beyond, direction < 0 ? null : beyond.firstElementChild);
    stays(item);
  }

  root.addEventListener("keydown", (event) => {
    const direction = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!direction || !event.target.matches("[data-grip]")) return;
    event.preventDefault();
    step(event.target.closest("[data-item]"), direction);
  });

  root.addEventListener("pointerdown", (event) => {
    // A finger elsewhere on an item scrolls the page.
    const handles = event.pointerType === "touch" ? "[data-grip]" : "[data-grip], [data-open]";
    const source = event.target.closest(`${handles}, [data-new]`)?.closest("[data-item], [data-new]");
    if (source && event.isPrimary && event.button === 0) drag(source, event, listsFor(source), place);
  });

  return step;
}

function drag(source, start, lists, place) {
  const ended = new AbortController();
  const on = (type, listener) => addEventListener(type, listener, { signal: ended.signal });
  const line = element("div", { className: "ds-drop-line", hidden: true });
  const ghost = element("div", { className: "ds-ghost" });
  const zones = lists.map((list) => list.closest("[data-drop]"));
  let pointer = start;
  let target;

  function begin() {
    ghost.textContent = source.querySelector("[data-label]").textContent;
    document.body.append(ghost, line);
    mark(true);
    follow();
  }

  function mark(isDragging) {
    document.documentElement.classList.toggle("ds-dragging", isDragging);
    source.classList.toggle("ds-lifted", isDragging);
    for (const zone of zones) zone.classList.toggle("ds-takes", isDragging);
  }

  function aim() {
    const { clientX: x, clientY: y } = pointer;
    const list = lists[zones.findIndex((zone) => isWithin(zone, x, y))];
    const next = list && [...list.children].find((item) => y < middleOf(item));
    target = list && { list, next };
    ghost.style.translate = `${x + 10}px ${y + 6}px`;
    line.hidden = !list;
    if (!list) return;
    const { left, width, top } = list.getBoundingClientRect();
    const edge = next?.getBoundingClientRect().top ?? list.lastElementChild?.getBoundingClientRect().bottom;
    Object.assign(line.style, { width: `${width}px`, translate: `${left}px ${(edge ?? top + 8) + (next ? -3 : 1)}px` });
  }

  function follow() {
    if (ended.signal.aborted) return;
    scrollNearEdges(source.closest(".ds-pane"), pointer.clientY);
    aim();
    requestAnimationFrame(follow);
  }

  function end() {
    ended.abort();
    ghost.remove();
    line.remove();
    mark(false);
  }

  on("pointermove", (event) => {
    if (event.pointerId !== start.pointerId) return;
    pointer = event;
    const distance = Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY);
    if (!ghost.isConnected && distance > SLACK && lists.length) begin();
  });
  on("pointerup", (event) => {
    if (event.pointerId !== start.pointerId) return;
    if (!ghost.isConnected) return end();
    aim();
    end();
    swallowClick();
    if (!target || !source.isConnected) return;
    const isBack = target.list === source.parentElement && [source, source.nextElementSibling].includes(target.next ?? null);
    if (!isBack) place(source, target.list, target.next);
  });
  on("pointercancel", end);
  on("keydown", ({ key }) => {
    if (key !== "Escape") return;
    end();
    addEventListener("pointerup", swallowClick, { once: true });
  });
}

/** A drag that ends where it began is no click. */
function swallowClick() {
  const swallow = (event) => event.stopPropagation();
  addEventListener("click", swallow, { capture: true });
  setTimeout(() => removeEventListener("click", swallow, { capture: true }));
}

function isWithin(zone, x, y) {
  const { left, right, top, bottom } = zone.getBoundingClientRect();
  return x >= left && x <= right && y >= top && y <= bottom;
}

function middleOf(item) {
  const { top, height } = item.getBoundingClientRect();
  return top + height / 2;
}

function scrollNearEdges(pane, y) {
  const push = (top, bottom) => (y < top + EDGE ? -SCROLL_STEP : y > bottom - EDGE ? SCROLL_STEP : 0);
  const box = pane?.getBoundingClientRect();
  pane?.scrollBy(0, push(box.top, box.bottom));
  scrollBy(0, push(0, innerHeight));
}
