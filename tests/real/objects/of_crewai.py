from crewai import Agent, Crew, Task
from crewai.project import CrewBase, after_kickoff
from crewai.project import crew as builds_crew
from crewai.tools import tool
from shared import INSTRUCTIONS, chooser, get_weather

options = {"role": "Forecaster", "goal": "Help.", "llm": "gpt-4.1"}
agent = Agent(**options, backstory=INSTRUCTIONS, tools=[tool(get_weather)])


def crew_of(member, **more):
    task = Task(description="{question}", expected_output="A line.", agent=member)
    return Crew(agents=[member], tasks=[task], **more)


@CrewBase
class Project:
    agents_config = tasks_config = None

    @after_kickoff
    def shout(self, result):
        result.raw = result.raw.upper()
        return result

    @builds_crew
    def crew(self):
        return crew_of(agent)


class Uncopyable(Crew):
    """As one with knowledge is in CrewAI 0.98."""

    def copy(self):
        raise TypeError("Can't instantiate abstract class")


once = Uncopyable(agents=[member := agent.copy()], tasks=crew_of(member).tasks)
hooked = Project().crew()
crew, tiered = crew_of(agent), crew_of(Agent(**options, backstory="Tier {tier}."))
remembering = crew.model_copy(update={"memory": True})
chosen = chooser(globals())
