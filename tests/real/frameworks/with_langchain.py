import weather
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_openai import ChatOpenAI

MODELS = {
    "chat": ChatOpenAI(model="gpt-4.1"),
    "responses": ChatOpenAI(model="gpt-4.1", use_responses_api=True),
    "anthropic": ChatAnthropic(model="claude-sonnet-4-5"),
}

for api, streamed, prompt in weather.requests():
    agent = create_agent(MODELS[api], [weather.get_weather], system_prompt=weather.INSTRUCTIONS)
    given = {"messages": [{"role": "user", "content": prompt}]}
    if streamed:
        *_, (_, state) = agent.stream(given, stream_mode=["messages", "values"])
    else:
        state = agent.invoke(given)
    weather.reply(state["messages"][-1].text)
