import asyncio

import weather
from pydantic_ai import Agent

MODELS = {
    "chat": "openai-chat:gpt-4.1",
    "responses": "openai-responses:gpt-4.1",
    "anthropic": "anthropic:claude-sonnet-4-5",
    "gemini": "google:gemini-2.5-flash",
}


async def main():
    agents = {
        api: Agent(model, instructions=weather.INSTRUCTIONS, tools=[weather.get_weather])
        for api, model in MODELS.items()
    }
    for api, streamed, prompt in weather.requests():
        if streamed:
            async with agents[api].run_stream(prompt) as result:
                weather.reply(await result.get_output())
        else:
            weather.reply((await agents[api].run(prompt)).output)


asyncio.run(main())
