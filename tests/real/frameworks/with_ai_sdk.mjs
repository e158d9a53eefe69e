// The values that tests rewrite are spelled as in weather.py.
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { anthropic } from "@ai-sdk/anthropic";
import { openai } from "@ai-sdk/openai";
import { generateText, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const INSTRUCTIONS = "You report the weather.\nAlways look it up first.";
const SKIES = {"Oslo": "snowy", "Lima": "sunny"};
const MODELS = {
  chat: openai.chat("gpt-4.1"),
  responses: openai("gpt-4.1"),
  anthropic: anthropic("claude-sonnet-4-5"),
};
const get_weather = tool({
  description: "Looks up a city's weather.",
  inputSchema: z.object({ city: z.string() }),
  execute: async ({ city }) => (appendFileSync("ran.log", `${city}\n`), SKIES[city]),
});
const tidy = (answer) => answer.trim();

for await (const line of createInterface({ input: process.stdin })) {
  const [, api, streamed, prompt] = JSON.parse(line).prompt.match(/(\w+)(\+?) (.*)/);
  const result = await (streamed ? streamText : generateText)({
    model: MODELS[api],
    system: INSTRUCTIONS,
    tools: { get_weather },
    stopWhen: stepCountIs(4),
    prompt,
  });
  console.log(JSON.stringify({ output: tidy(await result.text) }));
}
