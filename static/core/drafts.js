// What was not sent yet. It stays in this tab, until the tab is closed or its person signs out.

const PREFIX = "draft ";

function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null; // It is full, or the browser keeps nothing for this site.
  }
}

export const readDraft = (key) => withStorage((storage) => JSON.parse(storage.getItem(PREFIX + key)));

/** `value` is a text or a list. An empty one is forgotten. */
export function keepDraft(key, value) {
  withStorage((storage) => {
    storage.removeItem(PREFIX + key);
    if (value.length) storage.setItem(PREFIX + key, JSON.stringify(value));
  });
}

export function forgetDrafts() {
  withStorage((storage) => {
    for (const key of Object.keys(storage)) if (key.startsWith(PREFIX)) storage.removeItem(key);
  });
}
