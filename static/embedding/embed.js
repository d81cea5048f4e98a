// Runs in the host's page: shows an agent's chat in a frame, and hands it the host's tokens.

(() => {
  const SIGN_OUT_MS = 3000; // The host's own sign-out never waits longer for ours.
  const JWT = /^[\w-]+\.[\w-]+\.[\w-]+$/;

  const script = document.currentScript;
  const { agent, target, label, language = "", theme = "", tokenUrl, tokenFunction } = script.dataset;
  const server = new URL(script.src).origin;
  const element = (name, properties) => Object.assign(document.createElement(name), properties);

  const query = new URLSearchParams({ origin: location.origin, language, theme });
  const frame = element("iframe", {
    src: `${server}/embed/agents/${encodeURIComponent(agent)}/?${query}`,
    allow: "clipboard-write",
    hidden: true,
  });
  const launcher = element("button", { type: "button", hidden: true });
  const styles = element("link", { rel: "stylesheet", href: new URL("embed.css", script.src) });
  const holder = element("countersign-chat", { className: target ? "inline" : "floating" });
  holder.attachShadow({ mode: "open" }).append(styles, launcher, frame);
  const isStyled = new Promise((resolve) => (styles.onload = styles.onerror = resolve));

  // Where the chat was, for the host's next page. None of it signs anyone in.
  const storageKey = `countersign:${server}:${agent}`;
  const state = {};
  function remember(changes) {
    try {
      Object.assign(state, changes ?? JSON.parse(sessionStorage.getItem(storageKey)));
      sessionStorage.setItem(storageKey, JSON.stringify(state));
    } catch {
      // Without storage, each page starts afresh.
    }
  }
  remember();

  let markReady;
  const isReady = new Promise((resolve) => (markReady = resolve));
  const tell = (message) => isReady.then(() => frame.contentWindow?.postMessage(message, server));

  function show(isOpen, takesFocus) {
    if (!isOpen && target) return;
    frame.hidden = !isOpen;
    launcher.ariaExpanded = String(isOpen);
    remember({ isOpen });
    if (takesFocus) (isOpen ? frame : launcher).focus();
    if (isOpen) tell({ type: "show", isClosable: !target, takesFocus });
  }

  /** Null if nobody is signed in to the host. */
  async function newToken() {
    const token = await askHost();
    if (token === null || (typeof token === "string" && JWT.test(token))) return token;
    throw new Error(tokenFunction ? `${tokenFunction}() must give a JWT, as text` : `${tokenUrl} must answer {"token": "JWT"}`);
  }

  async function askHost() {
    if (tokenFunction) return (await window[tokenFunction](agent)) ?? null;
    const response = await fetch(tokenUrl, { cache: "no-store", redirect: "manual" });
    if (response.type === "opaqueredirect" || [401, 403].includes(response.status)) return null;
    if (!response.ok) throw new Error(`${tokenUrl} answered ${response.status}`);
    return (await response.json()).token;
  }

  const reactions = {
    async ready({ title }) {
      frame.title = launcher.title = launcher.ariaLabel = label || title;
      frame.contentWindow.postMessage({ type: "resume", visit: state.visit, page: state.page }, server);
      markReady();
      await isStyled;
      launcher.hidden = Boolean(target);
      show(Boolean(target || state.isOpen), false);
    },
    async "token-wanted"({ id }) {
      const token = await newToken().catch((error) => console.error("Countersign:", error));
      tell({ type: "token", id, token });
    },
    moved: ({ visit, page }) => remember({ visit, page }),
    close: () => show(false, true),
    "signed-out": () => holder.dispatchEvent(new Event("signed-out")),
  };
  addEventListener("message", ({ origin, source, data }) => {
    if (origin === server && source === frame.contentWindow) reactions[data.type]?.(data);
  });
  launcher.addEventListener("click", () => show(frame.hidden, true));

  const commands = {
    open: () => isReady.then(() => show(true, true)),
    close: () => show(false, false),
    refresh: () => tell({ type: "refresh" }),
    signOut: () =>
      new Promise((resolve) => {
        holder.addEventListener("signed-out", () => resolve(), { once: true });
        setTimeout(resolve, SIGN_OUT_MS);
        tell({ type: "sign-out" });
      }),
  };
  // A page may hold several chats. Each command goes to all of them, or to the agent named.
  const others = { ...window.Countersign };
  window.Countersign = {};
  for (const [name, command] of Object.entries(commands)) {
    window.Countersign[name] = (slug) =>
      Promise.all([others[name]?.(slug), (!slug || slug === agent) && command()]);
  }

  function place() {
    const parent = target ? document.querySelector(target) : document.body;
    if (parent) parent.append(holder);
    else console.error(`Countersign: the page has no ${target}`);
  }
  if (document.readyState === "loading") addEventListener("DOMContentLoaded", place);
  else place();
})();
