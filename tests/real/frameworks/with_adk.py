import asyncio

import weather
from google.adk.agents import Agent
from google.adk.agents.run_config import RunConfig, StreamingMode
from google.adk.runners import InMemoryRunner
from google.genai import types


async def main():
    tools = [weather.get_weather]
    agent = Agent(name="a", model="gemini-2.5-flash", instruction=weather.INSTRUCTIONS, tools=tools)
    runner = InMemoryRunner(agent, app_name="a")
    for _, streamed, prompt in weather.requests():
        session = await runner.session_service.create_session(app_name="a", user_id="u")
        events = runner.run_async(
            user_id="u",
            session_id=session.id,
            new_message=types.UserContent(prompt),
            run_config=RunConfig(
                streaming_mode=StreamingMode.SSE if streamed else StreamingMode.NONE
            ),
        )
        *_, last = [event async for event in events]
        weather.reply(last.content.parts[0].text)


asyncio.run(main())
