// The frame that holds the ordinary chat page, and keeps its links within the visit.

const OWN_PAGES = /^\/(chat|pages|approvals|connections)\//;
const START = "chat/";

export class ChatFrame {
  element = document.createElement("iframe");
  #root;
  #events;
  #conversation;
  #takesFocus = false;

  /** `events` has `moved(page)`, `lost()` and `escaped()`. */
  constructor(root, page, events) {
    this.#root = new URL(root, location.href).href;
    this.#events = events;
    this.#conversation = page || START;
    this.element.addEventListener("load", () => this.#adopt());
    this.element.src = this.#addressOf(this.#conversation);
  }

  /** A refusal cannot be framed, so the browser shows a page of its own. */
  get isLost() {
    return !this.element.contentDocument;
  }

  restore() {
    this.element.contentWindow.location.replace(this.#addressOf(this.#conversation));
  }

  focus() {
    const box = this.element.contentDocument?.querySelector("#composer textarea");
    this.#takesFocus = !box;
    box?.focus();
  }

  #addressOf(page) {
    const address = new URL(page, this.#root).href;
    return address.startsWith(this.#root) ? address : this.#root + START;
  }

  #adopt() {
    if (this.isLost) return this.#events.lost();
    const page = this.element.contentDocument;
    if (this.#showsItIsGone(page)) {
      this.#conversation = START;
      return this.restore();
    }
    page.addEventListener("click", (event) => this.#steer(event.target.closest("a[href]")), true);
    page.defaultView.addEventListener("keydown", (event) => this.#onKey(event, page));
    page.addEventListener("htmx:responseError", ({ detail }) => detail.xhr.status === 401 && this.#events.lost());
    const notePlace = () => {
      if (!page.querySelector(".conversation")) return;
      this.#conversation = page.location.href.slice(this.#root.length);
      this.#events.moved(this.#conversation);
    };
    notePlace();
    page.defaultView.navigation?.addEventListener("currententrychange", notePlace);
    // A browser ignores `autofocus` in another site's frame.
    if (this.#takesFocus || document.hasFocus()) this.focus();
  }

  /** The remembered conversation may have been deleted in another tab. */
  #showsItIsGone(page) {
    const isRemembered = page.location.href === this.#addressOf(this.#conversation);
    return isRemembered && this.#conversation !== START && !page.querySelector(".conversation");
  }

  #steer(link) {
    if (!link || link.matches("[data-outside], [href^='#'], [href^='blob:'], [href^='data:']")) return;
    if (link.matches("[data-back]")) link.href = this.#addressOf(this.#conversation);
    if (link.origin === location.origin && OWN_PAGES.test(link.pathname)) {
      link.href = this.#root + link.pathname.slice(1) + link.search + link.hash;
    }
    // A new tab would lack the visit's cookie, and other sites do not belong in this frame.
    link.target = link.href.startsWith(this.#root) ? "_self" : "_blank";
    // With this attribute the browser leaves the cookie out too. The server marks its downloads.
    link.removeAttribute("download");
  }

  #onKey(event, page) {
    const closesSomethingElse = !event.target.isConnected || page.querySelector("dialog[open], :popover-open");
    if (event.key !== "Escape" || event.isComposing || event.defaultPrevented) return;
    if (!closesSomethingElse) this.#events.escaped();
  }
}
