import asyncio

import weather
from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool
from openai import AsyncOpenAI


async def main():
    tools = [function_tool(weather.get_weather)]
    models = {"responses": "gpt-4.1", "chat": OpenAIChatCompletionsModel("gpt-4.1", AsyncOpenAI())}
    for api, streamed, prompt in weather.requests():
        agent = Agent("weather", instructions=weather.INSTRUCTIONS, tools=tools, model=models[api])
        if streamed:
            result = Runner.run_streamed(agent, prompt)
            async for _ in result.stream_events():
                pass
        else:
            result = await Runner.run(agent, prompt)
        weather.reply(result.final_output)


asyncio.run(main())
