// One HttpAgent, driven by lines of JSON: {say} or {resume} in, what the client made of the run out.
import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";

import { HttpAgent } from "@ag-ui/client";

const agent = new HttpAgent({
  url: process.env.AGUI_URL,
  headers: { Authorization: process.env.AGUI_AUTHORIZATION },
});

// The client only warns about some faults, such as a field that it does not know.
let complaints;
console.warn = console.error = (...parts) => complaints.push(parts.join(" "));

for await (const line of createInterface({ input: process.stdin })) {
  const { say, resume } = JSON.parse(line);
  const events = [];
  complaints = [];
  if (say) agent.addMessage({ id: randomUUID(), role: "user", content: say });
  await agent
    .runAgent({ resume }, { onEvent: ({ event }) => void events.push(event) })
    .catch((error) => complaints.push(String(error)));
  const { threadId, messages, pendingInterrupts } = agent;
  console.log(JSON.stringify({ threadId, messages, pendingInterrupts, events, complaints }));
}
