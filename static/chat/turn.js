// Applies the stream's events to one turn. All HTML comes from the server.

import { redraw } from "../approvals/card.js";
import { mirror } from "./mirror.js";

function fragmentOf(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

const answerOf = (part) => part.querySelector(":scope > .answer");

export class Turn {
  #open = null; // The answer that is being written: its element, its text, the nodes of its open block.
  #prepare;

  /** `prepare` may add to each stored part before it is shown. */
  constructor(element, prepare = () => {}) {
    this.element = element;
    this.#prepare = prepare;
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
        this.#prepare(fresh);
        part = this.#show(fresh, part, previous);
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
    const { element, answer, nodes } = this.#open;
    if (reasoning) {
      element.querySelector(".reasoning").hidden = false;
      element.querySelector(".reasoning p").append(reasoning);
    }
    if (open !== null) {
      for (const node of nodes.splice(0)) node.remove();
      const block = fragmentOf(open);
      nodes.push(...block.childNodes);
      answer.append(fragmentOf(closed), block);
    }
    if (tail) this.#tail(answer).appendData(tail);
    mirror(answerOf(element), answer);
  }

  showProgress({ id, text }) {
    const note = document.getElementById(id)?.querySelector(".progress");
    if (note) note.textContent = text;
  }

  #show(fresh, old, previous) {
    const answer = answerOf(fresh);
    if (old && answer && old === this.#open?.element) return this.#finishAnswer(fresh);
    answer?.replaceWith(answer.cloneNode(false));
    if (old) redraw(old, fresh);
    else this.#insert(fresh, previous);
    if (answer) mirror(answerOf(fresh), answer);
    return fresh;
  }

  /** The open answer becomes the stored one where it stands, so it is not laid out again. */
  #finishAnswer(fresh) {
    const { element } = this.#open;
    const [shown, stored] = [element, fresh].map(answerOf);
    if (element.querySelector("details[open]")) fresh.querySelector("details")?.setAttribute("open", "");
    for (const other of [...element.children]) if (other !== shown) other.remove();
    const parts = [...fresh.children];
    shown.before(...parts.slice(0, parts.indexOf(stored)));
    shown.after(...parts.slice(parts.indexOf(stored) + 1));
    element.removeAttribute("class");
    Object.assign(element.dataset, fresh.dataset);
    Object.assign(shown.dataset, stored.dataset);
    mirror(shown, stored);
    this.#open = null;
    return element;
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
    this.#open = { element, answer: document.createElement("div"), nodes: [] };
  }

  /** Plain text goes on where the open block's own text ends; after a table, below it. */
  #tail(answer) {
    let parent = answer;
    while (parent.lastElementChild?.matches("p, ul, ol, li, blockquote, pre, pre > code")) {
      parent = parent.lastElementChild;
    }
    if (!parent.lastElementChild?.matches(".tail")) {
      const tail = Object.assign(document.createElement("span"), { className: "tail verbatim" });
      tail.append("");
      this.#open.nodes.push(parent.appendChild(tail));
    }
    return parent.lastElementChild.firstChild;
  }
}
