"""A help desk that searches its articles. In place of a model's answer, it quotes what it found."""

import re

ARTICLES = {
    "help-1": "Delivery takes three days.",
    "help-2": "You may return shoes within 30 days.",
    "help-3": "A refund is paid within a week.",
    "staff-1": "The staff discount is 40%.",
}
MOST_RESULTS = 2


def words(text):
    return set(re.findall(r"\w{4,}", text.lower()))


def search(query):
    public = [id for id in ARTICLES if id.startswith("help-")]
    shared = {id: len(words(query) & words(ARTICLES[id])) for id in public}
    best = sorted(filter(shared.get, public), key=shared.get, reverse=True)
    return [{"id": id, "text": ARTICLES[id]} for id in best[:MOST_RESULTS]]


def answer(prompt):
    found = search(prompt)
    return {
        "output": " ".join(article["text"] for article in found) or "I do not know.",
        "tool_calls": [{"name": "search", "args": {"query": prompt}, "result": found}],
    }
