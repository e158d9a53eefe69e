"""A worker that greets a model with the client that each prompt names."""

import asyncio
import json
import os
import sys

HELLO = [{"role": "user", "content": "Hi!"}]


def openai():
    from openai import OpenAI

    return OpenAI().chat.completions.create(model="m", messages=HELLO).choices[0].message.content


def anthropic(client="Anthropic"):
    import anthropic

    given = {"region": "us-east5", "access_token": os.environ["VERTEX_TOKEN"], "project_id": "p"}
    made = getattr(anthropic, client)(**given if "Vertex" in client else {})
    return made.messages.create(model="m", max_tokens=9, messages=HELLO).content[0].text


def genai(on=""):
    from google import genai

    key = os.environ["VERTEX_TOKEN"]
    client = genai.Client(vertexai=True, api_key=key) if on else genai.Client()
    return client.models.generate_content(model="m", contents="Hi!").text


def groq():
    from groq import Groq

    return Groq().chat.completions.create(model="m", messages=HELLO).choices[0].message.content


def ollama():
    import ollama

    return "".join(part.message.content for part in ollama.chat("m", HELLO, stream=True))


def litellm(model):
    import litellm

    return litellm.completion(model, HELLO).choices[0].message.content


def crewai(model):
    from crewai.utilities.llm_utils import create_llm

    os.environ["MODEL"] = model
    return create_llm(None).call(HELLO)


def claude_agent():
    from claude_agent_sdk import ClaudeAgentOptions, query

    async def ask():
        options = ClaudeAgentOptions(tools=[], max_turns=1)
        return [message async for message in query(prompt="Hi!", options=options)][-1].result

    return asyncio.run(ask())


for line in sys.stdin:
    request = json.loads(line)
    name, *given = request["prompt"].split()
    print(json.dumps({"id": request["id"], "output": globals()[name](*given)}))
