// Taking things out of an answer: copying it or its code, and downloading its tables.

import { copyText } from "../core/clipboard.js";

const CONFIRMATION_MS = 2000;

const tools = document.getElementById("answer-tools");
const announcer = document.getElementById("announcer");

const toolOf = (kind) => tools.content.querySelector(kind).cloneNode(true);

/** Gives each stored answer in `root` its buttons, once. */
export function addTools(root) {
  for (const answer of root.querySelectorAll(".answer[data-tables]")) {
    for (const code of answer.querySelectorAll("pre")) code.append(toolOf(".copy-code"));
    answer.querySelectorAll(".table").forEach((table, index) => {
      const footer = table.appendChild(toolOf("footer"));
      footer.querySelector("a").href = answer.dataset.tables.replace(/\d+$/, index + 1);
    });
    delete answer.dataset.tables;
  }
}

function textFor(button) {
  const code = button.closest("pre")?.querySelector("code");
  if (code) return code.textContent.replace(/\n$/, ""); // In a terminal, that would run it.
  const answers = button.closest(".turn").querySelectorAll(":scope > :not([data-depth]) > [data-markdown]");
  const markdown = Array.from(answers, (answer) => answer.dataset.markdown).join("\n\n");
  return markdown.replaceAll("](/chat/passages/", `](${location.origin}/chat/passages/`);
}

document.addEventListener("click", async ({ target }) => {
  const button = target.closest(".turn [data-copies]");
  if (!button) return;
  if (!(await copyText(textFor(button)))) {
    document.querySelector(".dock > [data-problem]").textContent = tools.dataset.notCopied;
    return;
  }
  button.classList.add("is-copied");
  announcer.textContent = tools.dataset.copied;
  setTimeout(() => {
    button.classList.remove("is-copied");
    if (announcer.textContent === tools.dataset.copied) announcer.textContent = "";
  }, CONFIRMATION_MS);
});
