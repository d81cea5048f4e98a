/** Why the server did not do what a request asked, in words for the page. */
export function reasonOf(xhr) {
  const isRefusal = xhr.getResponseHeader("Content-Type")?.startsWith("application/json");
  if (isRefusal) return JSON.parse(xhr.responseText).detail;
  return document.body.dataset[xhr.status === 403 ? "outOfDate" : "failed"];
}
