from google.adk import Agent
from google.adk.apps import App
from shared import INSTRUCTIONS, chooser, get_weather

options = {"name": "weather", "model": "gemini-2.5-flash"}
agent = Agent(**options, instruction=INSTRUCTIONS, tools=[get_weather])
app = App(name="shop", root_agent=agent)
tiered = Agent(**options, instruction="Tier {tier}.{user:last?}", output_key="user:last")
chosen = chooser(globals())
