// Reads a stream of server-sent events for as long as it is wanted, reconnecting as needed.
// Not EventSource, which hides the status of a refusal and never notices a dead connection.

const SILENCE_MS = 40_000; // The server speaks at least every 15 seconds.
const RETRY_MS = [250, 1000, 2000, 4000];

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function whenVisible() {
  return new Promise((resolve) => {
    if (document.hidden) document.addEventListener("visibilitychange", resolve, { once: true });
    else resolve();
  });
}

async function* eventsOf(response, onBytes) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    onBytes();
    const lines = piece.value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop();
    for (const line of lines) if (line.startsWith("data: ")) yield JSON.parse(line.slice(6));
  }
}

/** Yields {type: "connected" | "lost" | "refused"} and the server's own events. */
export async function* follow(url) {
  for (let failures = 0; ; failures++) {
    await whenVisible();
    const connection = new AbortController();
    const close = () => connection.abort();
    // A browser has six connections per host, so a hidden tab gives its own up.
    document.addEventListener("visibilitychange", close, { signal: connection.signal });
    addEventListener("online", close, { signal: connection.signal }); // It may be another network.
    // By the clock, since a timer stands still while the machine sleeps.
    let heardAt = Date.now();
    const watchdog = setInterval(() => Date.now() - heardAt > SILENCE_MS && close(), 1000);
    try {
      const response = await fetch(url, { signal: connection.signal, cache: "no-store" });
      if ([401, 404].includes(response.status)) {
        yield { type: "refused" };
        failures = RETRY_MS.length;
        await new Promise((resolve) => addEventListener("focus", resolve, { once: true }));
        continue;
      }
      if (response.ok) {
        failures = 0;
        yield { type: "connected" };
        yield* eventsOf(response, () => (heardAt = Date.now()));
      }
    } catch (error) {
      // Anything but a broken or closed connection is a fault in this page.
      if (!(error instanceof TypeError || error.name === "AbortError")) throw error;
    } finally {
      clearInterval(watchdog);
      close();
    }
    if (failures > 0) yield { type: "lost" };
    await pause(RETRY_MS[Math.min(failures, RETRY_MS.length - 1)]);
  }
}
