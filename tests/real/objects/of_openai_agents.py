from dataclasses import dataclass
from sqlite3 import Connection

from agents import Agent, RunContextWrapper, function_tool
from pydantic import BaseModel
from shared import INSTRUCTIONS, chooser, get_weather


@dataclass
class Customer:
    tier: str


class Notes(BaseModel):
    seat: str = "none yet"


class Thread(BaseModel, defer_build=True):
    id: str


class Shop(BaseModel, arbitrary_types_allowed=True):
    database: Connection
    thread: Thread
    notes: Notes


@function_tool(name_override="get_weather")
def look_up(run: RunContextWrapper[Shop], city: str) -> str:
    return str(run.context.database)


shop = Agent[Shop]("shop", instructions=lambda run, _: run.context.notes.seat, tools=[look_up])
agent = Agent("weather", instructions=INSTRUCTIONS, tools=[function_tool(get_weather)])
triage = Agent("triage", instructions="Hand over.", handoffs=[agent])
tiered = Agent[Customer]("tiered", instructions=lambda run, _: f"Tier {run.context.tier}.")
chosen = chooser(globals())
