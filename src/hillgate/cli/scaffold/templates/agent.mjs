// Speaks hillgate's jsonl protocol. Make `answer` call your agent, and return its answer as text.
import { createInterface } from "node:readline";

async function answer(messages) {
  throw new Error("evals/agent.mjs does not call your agent yet.");
}

for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  // For checks on tools, add tool_calls: [{ name, args }].
  console.log(JSON.stringify({ id: request.id, output: await answer(request.messages) }));
}
