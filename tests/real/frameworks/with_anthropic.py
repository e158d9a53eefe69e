import weather
from anthropic import Anthropic, beta_tool

client = Anthropic()
for api, streamed, prompt in weather.requests():
    runner = client.beta.messages.tool_runner(
        model="claude",
        max_tokens=2000,
        thinking={"type": "enabled", "budget_tokens": 1024},
        system=weather.INSTRUCTIONS,
        tools=[beta_tool(weather.get_weather)],
        messages=[{"role": "user", "content": prompt}],
        stream=streamed,
        **({} if api == "thread" else {"thread": False}),
    )
    weather.reply(runner.until_done().content[-1].text)
