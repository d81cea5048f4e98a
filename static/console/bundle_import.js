// The preview is fetched into the page, so that the chosen file is still there to be confirmed.

const form = document.getElementById("import");
const outcome = document.getElementById("outcome");
const chooser = form.elements.archive;
let underWay;

function say(text) {
  const notice = document.createElement("p");
  notice.className = "cs-notice cs-bad";
  notice.textContent = text;
  outcome.replaceChildren(notice);
}

function forgetPreview() {
  underWay?.abort();
  outcome.replaceChildren();
}

async function preview() {
  forgetPreview();
  if (chooser.files[0].size > Number(chooser.dataset.maxBytes)) return say(form.dataset.tooLarge);
  const { signal } = (underWay = new AbortController());
  try {
    const response = await fetch(form.action, { method: "POST", body: new FormData(form), signal });
    if (response.redirected) return location.assign(response.url); // To sign in again.
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    outcome.replaceChildren(...page.getElementById("outcome").children);
    outcome.scrollIntoView({ block: "nearest" });
  } catch {
    if (!signal.aborted) say(form.dataset.failed);
  }
}

form.addEventListener("change", forgetPreview);
form.addEventListener("submit", (event) => {
  if (event.submitter?.name === "previewed") {
    // Later, or the button's value would not be sent.
    setTimeout(() => (event.submitter.disabled = true));
  } else {
    event.preventDefault();
    preview();
  }
});
