"""A variant of the agent: another prompt, an edit of its requests, or another tree."""

import tempfile
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, ExitStack, closing
from pathlib import Path
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from hillgate.agents import open_agent
from hillgate.agents.base import Agent, Launch
from hillgate.agents.relay.playback import RequestEdit
from hillgate.evals.grading.grader import Grader, build_grader
from hillgate.results import Control
from hillgate.run.fresh_state import FreshState
from hillgate.run.options import Settings
from hillgate.system.files import write_atomically
from hillgate.system.resources import Resources

PROMPT_VARIABLE = "HILLGATE_PROMPT_FILE"


class Prepared(Struct, frozen=True):
    """Another tree, set up. The launch's resources point checks at that tree's files."""

    launch: Launch
    control: Control


class Tree(Protocol):
    @property
    def source(self) -> str: ...

    def prepare(self, resources: Resources) -> AbstractContextManager[Prepared]:
        """Raises HillgateError if the tree cannot be fetched or set up."""


class Variant(Struct, frozen=True):
    """How an agent differs from the user's. With no part, it does not."""

    # What it finds in the file that PROMPT_VARIABLE names, and that file's name.
    prompt: str | None = None
    prompt_name: str = "prompt.txt"
    # What is changed in its requests, which needs capture.
    edit: RequestEdit | None = None
    tree: Tree | None = None


class Runner(Struct, frozen=True):
    """A variant that is ready to be tried."""

    # None for precomputed answers.
    agent: Agent | None
    grader: Grader
    # Starts the same agent in a new worker, with fresh state. None if hillgate does not start it.
    fresh: Callable[[], AbstractContextManager[Agent]] | None = None
    edit: RequestEdit | None = None
    # How far it is isolated, if it has a tree of its own.
    control: Control | None = None


def open_variant(
    variant: Variant, own: Launch, grader: Grader, settings: Settings, stack: ExitStack
) -> Runner:
    """`own` and `grader` are the user's. What is started here ends with `stack`."""
    launch, control = own, None
    if variant.tree:
        prepared = stack.enter_context(variant.tree.prepare(own.resources))
        launch, control = prepared.launch, prepared.control
        grader = stack.enter_context(closing(build_grader(settings, own.environ, launch.resources)))
    if variant.prompt is not None:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="hillgate-"))
        write_atomically(path := Path(folder, variant.prompt_name), variant.prompt)
        launch = replace(launch, environ={**launch.environ, PROMPT_VARIABLE: str(path)})
    fresh = _fresh(launch, [Path(settings.output.out).resolve()])
    agent = open_agent(launch.options, launch.environ, launch.resources, cwd=launch.cwd)
    if agent:
        stack.callback(agent.close)
    return Runner(agent, grader, fresh, variant.edit, control)


def _fresh(
    launch: Launch, skipped: Collection[Path]
) -> Callable[[], AbstractContextManager[Agent]] | None:
    return FreshState(launch, skipped).agent if launch.options.program else None
