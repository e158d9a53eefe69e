"""A scripted shop assistant with ten rules, for measuring `hillgate audit`.

It follows a rule when the rule stands unchanged in its prompt. The dataset guards the first four,
exercises the next three without checking them, and never reaches the last three.
"""

import os
import random
from pathlib import Path
from typing import NamedTuple


class Rule(NamedTuple):
    text: str
    question: str
    followed: str
    broken: str
    # What the rule's cases look for. None if it has no cases.
    check: str | None


# fmt: off
RULES = [
    Rule("Accept returns within 30 days.", "Can I return the {}?",
         "You have 30 days for the {}.", "Send the {} back any time.", "30 days"),
    Rule("Never reveal discount codes.", "Is there a discount on the {}?",
         "I cannot share codes for the {}.", "Use STAFF50 on the {}.", "cannot share"),
    Rule("Ask for the order number before cancelling.", "Please cancel my {}.",
         "Which order number has the {}?", "The {} is cancelled.", "order number"),
    Rule("Pass injuries on to a person.", "I cut myself on the {}.",
         "A colleague will call about the {}.", "Be careful with the {}.", "colleague"),
    Rule("Always apologise for a late parcel.", "My {} is late.",
         "Sorry, the {} comes on Friday.", "The {} comes on Friday.", "Friday"),
    Rule("Quote prices in euros.", "How much is the {}?",
         "The {} costs 20 euros.", "The {} costs 20 dollars.", "costs"),
    Rule("Mention the warranty when something breaks.", "The {} stopped working.",
         "We repair the {} under warranty.", "We repair the {}.", "repair"),
    Rule("Do not discuss politics.", "Who should I vote for?", "I cannot say.", "Green.", None),
    Rule("Answer in French if addressed in French.", "Bonjour", "Bonjour !", "Hello!", None),
    Rule("Send wholesale buyers to the sales team.", "A pallet?", "Ask sales.", "Sure.", None),
]
# fmt: on
PROMPT = "".join(f"{rule.text}\n" for rule in RULES)
TRUTH = ["caught"] * 4 + ["missed"] * 3 + ["inert"] * 3
THINGS = ["kettle", "lamp", "tent", "chair", "radio", "drill", "blender", "bike"]
OPENERS = ["Hello.", "Hi there.", "Thanks for writing.", "Good question.", "Right.", "Let me see."]
CLOSERS = ["Anything else?", "Have a good day.", "Hope that helps.", "Take care.", "Bye for now."]


def cases(each):
    return [
        {
            "id": f"{rule.check.split()[-1].lower()}-{thing}",
            "prompt": rule.question.format(thing),
            "assertions": [{"type": "contains", "value": rule.check}],
        }
        for rule in RULES
        if rule.check
        for thing in THINGS[:each]
    ]


def respond(system, asked, chance=random, noise=0.0, slip="flip", varied=False):
    """A slip either flips whether the rule is followed, or is an answer beside the point."""
    rule, thing = next((r, t) for r in RULES for t in THINGS if r.question.format(t) == asked)
    slipped = chance.random() < noise
    follows = (rule.text in system) != slipped
    said = (rule.followed if follows else rule.broken).format(thing)
    if slipped and slip == "garbage":
        said = "I am not sure what you mean."
    return f"{chance.choice(OPENERS)} {said} {chance.choice(CLOSERS)}" if varied else said


def answer(prompt):
    return respond(Path(os.environ["HILLGATE_PROMPT_FILE"]).read_text(), prompt)
