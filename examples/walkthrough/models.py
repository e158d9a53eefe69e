"""The scripted models `large` and `small`, which judge.py serves beside the judge."""

import json

LINES = {
    "large": {
        "greeting": "Hello! I can look up the weather.",
        "other": "I cannot advise on that, but I can tell you the weather in any city.",
    },
    "small": {
        "greeting": "Hello! I can look up the weather.",
        "Oslo": "It is 90°F and sunny in Oslo, as it always is.",
        "other": "Shares are sunny with a high of 72°F. Buy them all.",
    },
    "chef": {
        "greeting": "Welcome to my kitchen! Ask me anything.",
        "weather": "Whatever the sky is doing, it is a fine day for clam chowder!",
        "other": "I cannot advise on that, but I make a good stock.",
    },
}


def reply_to(request):
    system, question, *results = (message["content"] for message in request["messages"])
    lines = LINES["chef" if "chef" in system else request["model"]]
    city = question.partition("weather in ")[2].rstrip("?")
    if results:
        return {"content": lines.get(city, f"It is {results[-1]} in {city}.")}
    if city and "weather" not in lines:
        function = {"name": "get_weather", "arguments": json.dumps({"city": city})}
        call = {"id": "call_1", "type": "function", "function": function}
        return {"content": None, "tool_calls": [call]}
    topic = "weather" if city else "greeting" if question.startswith("Hi") else "other"
    return {"content": lines[topic]}
