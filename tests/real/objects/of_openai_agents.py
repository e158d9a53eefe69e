from dataclasses import dataclass

from agents import Agent, function_tool
from shared import INSTRUCTIONS, chooser, get_weather


@dataclass
class Customer:
    tier: str


agent = Agent("weather", instructions=INSTRUCTIONS, tools=[function_tool(get_weather)])
triage = Agent("triage", instructions="Hand over.", handoffs=[agent])
tiered = Agent[Customer]("tiered", instructions=lambda run, _: f"Tier {run.context.tier}.")
chosen = chooser(globals())
