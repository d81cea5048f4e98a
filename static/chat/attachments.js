// Files for the next message: chosen, dropped or pasted, and uploaded at once.

import { keepDraft, readDraft } from "../core/drafts.js";
import { reasonOf } from "../core/refusals.js";
import { post } from "../core/requests.js";

const list = document.getElementById("attachments");
const chooser = document.getElementById("file-chooser");
const problem = document.querySelector(".dock > [data-problem]");
const page = document.body;

// One after the other: a browser has six connections per host, and the page's streams need theirs.
let queue = Promise.resolve();

const itemsIn = (state) => [...list.querySelectorAll(`[data-state="${state}"]`)];
const idOf = (item) => item.querySelector("[data-id]")?.dataset.id;

export const hasFiles = () => Boolean(list?.children.length);

function keepReadyFiles() {
  const saved = (item) => [item.querySelector(".name").textContent, item.querySelector(".state").innerHTML];
  keepDraft(list.dataset.draft, itemsIn("ready").map(saved));
}

function changed() {
  problem.textContent = "";
  keepReadyFiles();
  list.dispatchEvent(new Event("change"));
}

function fail(item, reason) {
  item.dataset.state = "failed";
  item.querySelector(".state").textContent = reason;
}

function markReady(item, html) {
  item.querySelector(".state").innerHTML = html;
  item.dataset.state = "ready";
}

function upload(file, item, request) {
  const [state, progress] = [".state", "progress"].map((part) => item.querySelector(part));
  request.upload.onprogress = ({ loaded, total }) => (progress.value = loaded / total);
  request.upload.onload = () => {
    progress.removeAttribute("value");
    state.textContent = list.dataset.reading;
  };
  request.onerror = () => fail(item, list.dataset.lost);
  request.onload = () => {
    if (request.status !== 200) return fail(item, reasonOf(request));
    markReady(item, request.responseText);
    changed();
  };
  const form = new FormData();
  form.append("file", file);
  request.send(form);
  return new Promise((resolve) => (request.onloadend = resolve));
}

function newItem(name, request) {
  const item = document.getElementById("attachment").content.firstElementChild.cloneNode(true);
  const remover = item.querySelector("button");
  item.querySelector(".name").textContent = name;
  remover.ariaLabel += ` ${name}`;
  remover.addEventListener("click", () => {
    request?.abort();
    if (idOf(item)) post(item.querySelector("[data-id]").dataset.remove).send();
    item.remove();
    changed();
    document.getElementById("attach").focus();
  });
  return item;
}

function add(file) {
  const request = post(list.dataset.upload);
  const item = newItem(file.name, request);
  const isFull = list.children.length - itemsIn("failed").length >= Number(list.dataset.maxFiles);
  list.append(item);
  changed();
  if (isFull) fail(item, list.dataset.tooMany);
  else if (file.size > Number(list.dataset.maxBytes)) fail(item, list.dataset.tooLarge);
  else queue = queue.then(() => item.isConnected && upload(file, item, request));
}

/** A message waits for all its files: an answer that lacks one could look complete. */
function sendWith(form) {
  form.addEventListener("htmx:configRequest", (event) => {
    const [unready] = [...itemsIn("failed"), ...itemsIn("uploading")];
    if (unready) {
      problem.textContent = list.dataset[unready.dataset.state];
      return event.preventDefault();
    }
    for (const item of itemsIn("ready")) event.detail.formData.append("files", idOf(item));
  });
  form.addEventListener("htmx:afterRequest", ({ detail }) => {
    const sent = detail.xhr.status === 200 ? detail.requestConfig.formData.getAll("files") : [];
    for (const item of itemsIn("ready")) if (sent.includes(idOf(item))) item.remove();
    keepReadyFiles();
  });
}

function takeDrops(area) {
  const holdsFiles = (event) => event.dataTransfer.types.includes("Files");
  const highlight = (isOn) => area.classList.toggle("is-drop-target", isOn);
  page.addEventListener("dragover", (event) => {
    if (holdsFiles(event)) event.preventDefault();
    highlight(holdsFiles(event));
  });
  page.addEventListener("dragleave", () => highlight(false));
  page.addEventListener("drop", (event) => {
    if (holdsFiles(event)) event.preventDefault();
    highlight(false);
    [...event.dataTransfer.files].forEach(add);
  });
}

function takePastes() {
  page.addEventListener("paste", (event) => {
    const { files, types } = event.clipboardData;
    // Cells copied from a spreadsheet come with a picture of them. Their text is what is meant.
    if (!files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
    event.preventDefault();
    [...files].forEach(add);
  });
}

export function setUpAttachments(forms, onChange) {
  if (!list) return;
  for (const [name, html] of readDraft(list.dataset.draft) ?? []) {
    markReady(list.appendChild(newItem(name)), html);
  }
  forms.forEach(sendWith);
  list.addEventListener("change", onChange);
  takeDrops(list.closest(".conversation"));
  takePastes();
  document.getElementById("attach").addEventListener("click", () => chooser.click());
  chooser.addEventListener("change", () => {
    [...chooser.files].forEach(add);
    chooser.value = "";
  });
  document.getElementById("attach-sample")?.addEventListener("click", async ({ currentTarget }) => {
    const { source, name } = currentTarget.dataset;
    currentTarget.disabled = true;
    const response = await fetch(source).catch(() => null);
    if (response?.ok && !response.redirected) add(new File([await response.blob()], name));
    else problem.textContent = page.dataset.failed;
    currentTarget.disabled = false;
  });
}
