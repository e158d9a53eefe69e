from dataclasses import dataclass
from typing import TypedDict

from langchain.agents import create_agent
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import Runtime
from langgraph.store.memory import InMemoryStore
from langgraph.types import interrupt
from shared import INSTRUCTIONS, chooser, get_weather

model = ChatOpenAI(model="gpt-4.1")
agent = create_agent(model, [get_weather], system_prompt=INSTRUCTIONS)
saved = create_agent(model, [get_weather], system_prompt=INSTRUCTIONS, checkpointer=InMemorySaver())
template = [("system", INSTRUCTIONS), ("placeholder", "{chat_history}"), ("user", "{topic}")]
chain = ChatPromptTemplate(template) | model | StrOutputParser()


class Question(TypedDict):
    question: str
    answer: str


@dataclass
class Context:
    tier: str = "plain"


def graph_of(node, state=MessagesState, **options):
    builder = StateGraph(state, context_schema=Context).add_node("only", node)
    return builder.add_edge(START, "only").compile(**options)


def count(state, runtime: Runtime[Context]):
    visits = runtime.store.get(("all",), "visits").value["n"] + 1
    runtime.store.put(("all",), "visits", {"n": visits})
    return {"messages": [("ai", f"{runtime.context.tier} {visits}")]}


async def delegate(state, config):
    result = await agent.ainvoke({"messages": [state["question"]]}, config)
    return {"answer": result["messages"][-1].text}


store = InMemoryStore()
store.put(("all",), "visits", {"n": 10})
counting, nested = graph_of(count, store=store), graph_of(delegate, Question)
silent, paused = graph_of(lambda state: {}), graph_of(lambda state: interrupt("Sure?"))


class Essay(MessagesState):
    topic: str
    final_answer: str


titled = StateGraph(Essay).add_node("write", lambda state: {"final_answer": f"On {state['topic']}"})
titled = titled.set_entry_point("write").compile()


class Rewritten(Question):
    user_query: str


rewriting = graph_of(lambda state: {"answer": f"On {state['question']}"}, Rewritten)
answering_once = graph_of(
    lambda state: {} if state["messages"][1:] else {"final_answer": "Sure."},
    Essay,
    checkpointer=InMemorySaver(),
)
chosen = chooser(globals())
