const form = document.querySelector("#http-tool");
const total = form.elements["parameters-TOTAL_FORMS"];
const rows = form.querySelector("tbody");

form.querySelector("[data-add-row]").addEventListener("click", () => {
  const row = form.querySelector("template").innerHTML.replaceAll("__prefix__", total.value);
  rows.insertAdjacentHTML("beforeend", row);
  total.value = Number(total.value) + 1;
  rows.lastElementChild.querySelector("input").focus();
});
