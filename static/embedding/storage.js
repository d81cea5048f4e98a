// Where third-party cookies are blocked, so is a frame's storage. Drafts and ticks are then kept on
// the frame's element, which outlasts its pages and goes when its person does.

try {
  sessionStorage.length;
} catch {
  const kept = ((frameElement ?? window).keptValues ??= {});
  Object.setPrototypeOf(kept, {
    getItem: (key) => (Object.hasOwn(kept, key) ? kept[key] : null),
    setItem: (key, value) => (kept[key] = String(value)),
    removeItem: (key) => delete kept[key],
  });
  Object.defineProperty(window, "sessionStorage", { value: kept });
}
