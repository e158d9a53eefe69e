// A weather agent on the Vercel AI SDK. It reads a question and streams the answer.
import { text } from "node:stream/consumers";
import { openai } from "@ai-sdk/openai";
import { stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const skies: Record<string, string> = { Oslo: "snowy", Lima: "sunny" };

const answer = streamText({
  model: openai("gpt-4.1-mini"),
  system: "You report the weather.\nLook it up before you answer.",
  prompt: await text(process.stdin),
  tools: {
    get_weather: tool({
      description: "Looks up a city's weather.",
      inputSchema: z.object({ city: z.string() }),
      execute: async ({ city }) => skies[city] ?? "unknown",
    }),
  },
  stopWhen: stepCountIs(4),
  onError: ({ error }) => {
    console.error(error);
    process.exitCode = 1;
  },
});

for await (const piece of answer.textStream) process.stdout.write(piece);
