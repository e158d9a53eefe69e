from crewai import Agent, Crew, Task
from crewai.tools import tool
from shared import INSTRUCTIONS, chooser, get_weather

options = {"role": "Forecaster", "goal": "Help.", "llm": "gpt-4.1"}
agent = Agent(**options, backstory=INSTRUCTIONS, tools=[tool(get_weather)])


def crew_of(member, **more):
    task = Task(description="{question}", expected_output="A line.", agent=member)
    return Crew(agents=[member], tasks=[task], **more)


crew, tiered = crew_of(agent), crew_of(Agent(**options, backstory="Tier {tier}."))
remembering = crew.model_copy(update={"memory": True})
chosen = chooser(globals())
