// Light, dark or the system's. Not a module: it runs before the first paint, so nothing flashes.

{
  const root = document.documentElement;

  function show(theme) {
    if (theme) root.dataset.theme = theme;
    else delete root.dataset.theme;
  }

  function showRemembered() {
    try {
      show(localStorage.getItem("theme") ?? root.dataset.theme);
    } catch {
      // The browser keeps nothing for this site.
    }
    for (const choice of document.querySelectorAll("#themes input")) {
      choice.checked = choice.value === (root.dataset.theme ?? "");
    }
  }

  showRemembered();
  for (const type of ["pageshow", "storage"]) addEventListener(type, showRemembered);
  document.addEventListener("change", ({ target }) => {
    if (!target.matches("#themes input")) return;
    show(target.value);
    try {
      localStorage.setItem("theme", target.value);
    } catch {
      // Then it holds for this page only.
    }
  });
}
