// Files go one to a request, so the size limit is each file's and not their sum's.

const form = document.querySelector("#upload");

async function problemWith(file) {
  if (file.size > Number(form.dataset.maxBytes)) return form.dataset.tooLarge;
  const body = new FormData(form);
  body.set("files", file);
  try {
    const response = await fetch(form.action, {
      method: "POST",
      body,
      headers: { Accept: "application/json" },
    });
    return (await response.json()).problems.join(" ");
  } catch {
    return form.dataset.failed;
  }
}

form?.addEventListener("submit", async (event) => {
  event.preventDefault();
  const files = [...form.elements.files.files];
  const [button, progress, problems] = ["button", "progress", "ul"].map((name) => form.querySelector(name));
  Object.assign(progress, { hidden: false, max: files.length, value: 0 });
  problems.replaceChildren();
  button.disabled = true;
  for (const file of files) {
    const problem = await problemWith(file);
    if (problem) problems.appendChild(document.createElement("li")).textContent = `${file.name}: ${problem}`;
    problems.hidden = !problems.children.length;
    progress.value += 1;
  }
  form.elements.files.value = "";
  progress.hidden = true;
  button.disabled = false;
  htmx.ajax("GET", location.pathname, { target: "#documents", select: "#documents", swap: "outerHTML" });
});
