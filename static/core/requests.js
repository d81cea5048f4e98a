/** An opened POST with htmx's headers, so that it passes the CSRF check and is refused in JSON. */
export function post(url) {
  const request = new XMLHttpRequest();
  request.open("POST", url);
  const headers = { ...JSON.parse(document.body.getAttribute("hx-headers")), "HX-Request": "true" };
  for (const header of Object.entries(headers)) request.setRequestHeader(...header);
  return request;
}
