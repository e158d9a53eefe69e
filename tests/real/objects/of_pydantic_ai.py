from dataclasses import dataclass

from pydantic_ai import Agent
from shared import INSTRUCTIONS, chooser, get_weather


@dataclass
class Customer:
    tier: str


def final_result_PDF() -> str:
    return "sent"


agent = Agent("openai-chat:gpt-4.1", system_prompt=INSTRUCTIONS, tools=[get_weather])
typed = Agent("openai-chat:gpt-4.1", output_type=Customer)
either = Agent("openai-chat:gpt-4.1", output_type=[Customer, int], tools=[final_result_PDF])
tiered = Agent("openai-chat:gpt-4.1", deps_type=Customer)
tiered.instructions(lambda run: f"Tier {run.deps.tier}.")
named = Agent("openai-chat:gpt-4.1", deps_type=str)
named.instructions(lambda run: f"Greet {run.deps}.")
chosen = chooser(globals())
