// A sample result for each tool. It stays text here, so that its numbers keep their digits.

import { root } from "./dom.js";
import { ask } from "./server.js";

const samples = new Map();
const lookedFor = new Map();
const notFound = new Set();
let readings = {};

export const sampleOf = (tool) => samples.get(tool) ?? { text: "" };
export const placesOf = (tool) => readings[tool]?.places ?? [];
export const faultOf = (tool) => readings[tool]?.fault;
export const wasNotFound = (tool) => notFound.has(tool) && !samples.has(tool);
export const paste = (tool, text) => samples.set(tool, { text, source: "fromPaste" });

/** Takes the first of these sources that has a sample, and says whether one had. */
export async function take(tool, sources) {
  const before = samples.get(tool);
  const found = await ask(`${root.dataset.samples}?${new URLSearchParams({ tool })}`);
  const source = sources.find((each) => found[each]);
  if (source && samples.get(tool) === before) {
    const word = source === "schema" ? "fromSchema" : "fromPlayground";
    samples.set(tool, { text: found[source], source: word });
  }
  if (!source) notFound.add(tool);
  return Boolean(source);
}

/** The texts of these tools' samples. The server is asked once for each that has none. */
export async function textsOf(tools) {
  for (const tool of tools.filter((each) => !samples.has(each) && !lookedFor.has(each))) {
    lookedFor.set(tool, take(tool, ["playground", "schema"]));
  }
  await Promise.all(lookedFor.values());
  const texts = tools.map((tool) => [tool, sampleOf(tool).text]);
  return Object.fromEntries(texts.filter(([, text]) => text.trim()));
}

/** Keeps what the server found in the samples. Gives the tools for which that is new. */
export function noteReadings(latest) {
  const tools = Object.keys({ ...readings, ...latest });
  const differs = (tool) => JSON.stringify(readings[tool]?.places) !== JSON.stringify(latest[tool]?.places);
  const changed = tools.filter(differs);
  readings = latest;
  return changed;
}
