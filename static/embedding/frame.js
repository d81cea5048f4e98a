// Between the host's page and the chat: trades the host's tokens for a visit, and renews it.

import { forgetDrafts } from "../core/drafts.js";
import { ChatFrame } from "./chat_frame.js";

const RENEW_MS = 4 * 60_000; // A visit lasts ten minutes.
const RETRY_MS = 20_000;
const FRESH_MS = 5000;
const TIMEOUT_MS = 15_000;

const given = document.body.dataset;
const [notice, status, retry, close] = ["notice", "status", "retry", "close"].map((id) =>
  document.getElementById(id),
);
const tell = (message) => parent.postMessage(message, given.origin);

let place = {}; // The visit, and the page within it.
let chat = null;
let isWanted = false;
let takesFocus = false;
let checkedAt = 0;
let timer;
let asked = { id: 0 };

// One at a time, so that no slow sign-in lands after a sign-out.
let queue = Promise.resolve();
const inTurn = (work) => (queue = queue.then(work).catch(showUnreachable));

function moveTo(next) {
  place = next;
  tell({ type: "moved", ...place });
}

function say(text) {
  notice.hidden = !text;
  status.textContent = text;
  retry.hidden = false;
}

function renewIn(ms) {
  clearTimeout(timer);
  timer = setTimeout(renew, ms);
}

function showUnreachable() {
  say(given.unreachable);
  renewIn(RETRY_MS);
}

function post(address, body) {
  const headers = { "Content-Type": "application/json", "HX-Request": "true" };
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  return fetch(address, { method: "POST", headers, body: JSON.stringify(body), signal, keepalive: true });
}

function hostToken() {
  return new Promise((resolve, reject) => {
    asked = { id: asked.id + 1, resolve, reject };
    setTimeout(reject, TIMEOUT_MS);
    tell({ type: "token-wanted", id: asked.id });
  });
}

function dropChat() {
  chat?.element.remove();
  chat = null;
  forgetDrafts();
}

async function signOut(why = given.signedOut) {
  const { visit } = place;
  clearTimeout(timer);
  dropChat();
  moveTo({});
  say(why);
  if (visit) await post(given.signOut, { visit });
}

function openChat(root) {
  chat = new ChatFrame(root, place.page, {
    moved: (page) => moveTo({ ...place, page }),
    lost: () => (Date.now() - checkedAt > FRESH_MS ? renew() : showUnreachable()),
    escaped: () => tell({ type: "close" }),
  });
  chat.element.title = given.chat;
  notice.after(chat.element);
  if (takesFocus) chat.focus();
}

async function signIn() {
  checkedAt = Date.now();
  const token = await hostToken();
  if (token === null) return signOut();
  const { origin, language } = given;
  const time_zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const response = await post(given.signIn, { token, origin, language, time_zone, visit: place.visit });
  const { visit, root, detail } = await response.json();
  if ([403, 404].includes(response.status)) return signOut(detail);
  if (!response.ok) {
    // Who is there now is unknown. What was typed waits, unseen, for a token that is good.
    if (chat) chat.element.hidden = true;
    renewIn(RETRY_MS);
    return say(detail);
  }
  if (visit !== place.visit) {
    dropChat();
    moveTo({ visit });
  }
  if (!(await fetch(root, { cache: "no-store" })).ok) return say(given.noCookie);
  say("");
  renewIn(RENEW_MS);
  if (!chat) return openChat(root);
  chat.element.hidden = false;
  if (chat.isLost) chat.restore();
  // A stream that was refused meanwhile tries again at this.
  else chat.element.contentWindow.dispatchEvent(new Event("focus"));
}

function renew() {
  if (isWanted) inTurn(signIn);
}

/** The host's user may have changed in another tab, and no timer runs during sleep. */
function renewIfStale() {
  if (!document.hidden && Date.now() - checkedAt > FRESH_MS) renew();
}

const reactions = {
  resume: ({ visit, page }) => (place = { visit, page }),
  show(options) {
    close.hidden = !options.isClosable;
    takesFocus = options.takesFocus;
    isWanted = true;
    if (takesFocus) chat?.focus();
    if (chat) renewIfStale();
    else renew();
  },
  token({ id, token }) {
    if (id === asked.id) (token === undefined ? asked.reject : asked.resolve)(token);
  },
  refresh: renew,
  "sign-out"() {
    if (chat) chat.element.hidden = true;
    inTurn(() => signOut()).then(() => tell({ type: "signed-out" }));
  },
};
addEventListener("message", ({ origin, source, data }) => {
  if (origin === given.origin && source === parent) reactions[data?.type]?.(data);
});
addEventListener("keydown", ({ key }) => key === "Escape" && tell({ type: "close" }));
addEventListener("online", renew);
document.addEventListener("visibilitychange", renewIfStale);
close.addEventListener("click", () => tell({ type: "close" }));
retry.addEventListener("click", renew);
tell({ type: "ready", title: document.title });
