"""Short ways to grade an answer, through the real settings and Grader."""

import contextlib
import os

from hillgate.evals.grading.grader import build_grader
from hillgate.results.model import Assertion, Case, Reply, Turn
from hillgate.run.settings import load_settings, redactor_for
from hillgate.system.resources import Resources


@contextlib.contextmanager
def grader_for(options=None, environ=None):
    settings, environ = load_settings(options or {}), {**os.environ, **(environ or {})}
    with (
        Resources(environ, redactor=redactor_for(environ, settings)) as resources,
        contextlib.closing(build_grader(settings, environ, resources)) as grader,
    ):
        yield grader


def case_with(*assertions, prompt="A question", extra=None, **turn):
    return Case("a-case", (Turn(prompt, assertions, **turn),), extra=extra)


def grade(case, *replies, options=None, environ=None):
    replies = [Reply(reply) if isinstance(reply, str) else reply for reply in replies]
    with grader_for(options, environ) as grader:
        grader.prepare([case])
        return grader.grade(case, replies)


def check(kind, value, reply, *, expected=None, expected_route=None, options=None, **fields):
    assertion = Assertion(kind, value, **fields)
    case = case_with(assertion, expected=expected, expected_route=expected_route)
    [only] = grade(case, reply, options=options)
    return only


def judged_by(server, **options):
    named = {name.replace("_", "-"): value for name, value in options.items()}
    return {"judge-url": server.url, "judge-model": "scripted"} | named
