from shared import INSTRUCTIONS, chooser, get_weather
from smolagents import CodeAgent, OpenAIServerModel, ToolCallingAgent, tool

model = OpenAIServerModel("gpt-4.1")
agent = ToolCallingAgent([tool(get_weather)], model, instructions=INSTRUCTIONS)
coder = CodeAgent([tool(get_weather)], model, instructions=INSTRUCTIONS)
chosen = chooser(globals())
