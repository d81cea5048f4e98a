/** The answer's text, or null. The header gets someone who is signed out a refusal, not a form. */
export async function fetchText(url) {
  try {
    const signal = AbortSignal.timeout(30_000);
    const response = await fetch(url, { headers: { "HX-Request": "true" }, signal });
    return response.ok ? await response.text() : null;
  } catch {
    return null;
  }
}
