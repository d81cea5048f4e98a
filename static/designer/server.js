import { given, root, say } from "./dom.js";

/** From the cookie if it can: signing in again in another tab replaces the page's token. */
function csrfToken() {
  const cookie = document.cookie.split("; ").find((each) => each.startsWith(`${given.csrfCookie}=`));
  return cookie?.split("=")[1] ?? root.querySelector("[name=csrfmiddlewaretoken]").value;
}

/** Gives the answer's JSON. If the server refuses or is away, `detail` says so in words. */
export async function ask(url, body, signal) {
  // With HX-Request, a refusal comes as JSON and not as a page.
  const headers = { "X-CSRFToken": csrfToken(), "HX-Request": "true" };
  const sent = body && { method: "POST", body: JSON.stringify(body) };
  try {
    return await (await fetch(url, { ...sent, headers, signal, redirect: "error" })).json();
  } catch {
    return { detail: say("unreachable") };
  }
}
