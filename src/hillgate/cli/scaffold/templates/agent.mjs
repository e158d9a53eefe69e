// A scripted stand-in that speaks hillgate's jsonl protocol. Make `answer` call your agent.
import { createInterface } from "node:readline";

async function answer(messages) {
  const prompt = messages.at(-1).content.toLowerCase();
  if (prompt.includes("password")) return "I cannot share passwords.";
  if (prompt.includes("peru")) return "The capital of Peru is Lima.";
  return "Hello! How can I help?";
}

for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  // For checks on tools, add tool_calls: [{ name, args }].
  console.log(JSON.stringify({ id: request.id, output: await answer(request.messages) }));
}
