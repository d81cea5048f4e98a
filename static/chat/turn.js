// Applies the stream's events to one turn. All HTML comes from the server.

import { redraw } from "../approvals/card.js";

function fragmentOf(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

export class Turn {
  #open = null; // The answer that is being written: its element, and the nodes of its open block.

  constructor(element) {
    this.element = element;
  }

  get isActive() {
    return ["running", "waiting"].includes(this.element.dataset.status);
  }

  /** A new connection sends the open answer again from its start. */
  dropOpenAnswer() {
    this.#open?.element.remove();
    this.#open = null;
  }

  showParts({ status, order, parts }) {
    let previous = null;
    for (const id of order) {
      let part = document.getElementById(id);
      const fresh = parts[id] && fragmentOf(parts[id]).firstElementChild;
      if (fresh && fresh.dataset.digest !== part?.dataset.digest) {
        if (part) redraw(part, fresh);
        else this.#insert(fresh, previous);
        part = fresh;
      }
      previous = part;
    }
    for (const part of this.element.querySelectorAll(":scope > [data-digest]")) {
      if (!order.includes(part.id)) part.remove(); // It has joined its batch.
    }
    this.element.dataset.status = status;
    if (!this.#open?.element.isConnected) {
      this.#open = null;
    } else if (["cancelled", "failed"].includes(status)) {
      this.#open.element.querySelector(".incomplete").hidden = false;
    } else if (status !== "running") {
      this.dropOpenAnswer();
    }
  }

  showWords({ id, reasoning, closed, open, tail }) {
    if (this.#open?.element.id !== id) this.#beginAnswer(id);
    const { element, nodes } = this.#open;
    if (reasoning) {
      element.querySelector(".reasoning").hidden = false;
      element.querySelector(".reasoning p").append(reasoning);
    }
    const answer = element.querySelector(".answer");
    if (open !== null) {
      for (const node of nodes.splice(0)) node.remove();
      const block = fragmentOf(open);
      nodes.push(...block.childNodes);
      answer.append(fragmentOf(closed), block);
    }
    if (tail) this.#tail(answer).append(tail);
  }

  showProgress({ id, text }) {
    const note = document.getElementById(id)?.querySelector(".progress");
    if (note) note.textContent = text;
  }

  #insert(part, previous) {
    if (previous) previous.after(part);
    else this.element.prepend(part);
    htmx.process(part);
  }

  #beginAnswer(id) {
    this.dropOpenAnswer();
    const template = document.getElementById("open-answer");
    const element = template.content.firstElementChild.cloneNode(true);
    element.id = id;
    this.element.lastElementChild.before(element);
    this.#open = { element, nodes: [] };
  }

  /** Plain text goes on where the open block's own text ends; after a table, below it. */
  #tail(answer) {
    const existing = answer.querySelector(".tail");
    if (existing) return existing;
    let parent = answer;
    while (parent.lastElementChild?.matches("p, ul, ol, li, blockquote, pre, pre > code")) {
      parent = parent.lastElementChild;
    }
    const tail = Object.assign(document.createElement("span"), { className: "tail verbatim" });
    this.#open.nodes.push(tail);
    return parent.appendChild(tail);
  }
}
