"""From the base's code to an agent that can be opened, with the flaws in its isolation."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from hillgate.agents.base import Launch
from hillgate.control import isolation
from hillgate.control.base_code import BaseCode
from hillgate.control.isolation import PACKAGE_MANAGERS, PYTHON, Relocation
from hillgate.documents.acceptances import read_acceptances
from hillgate.errors import HillgateError
from hillgate.options import AgentOptions, Settings
from hillgate.pipeline.control import Prepared
from hillgate.processes import Processes
from hillgate.processes.installer import Installer
from hillgate.resources import Resources
from hillgate.results import ACCEPTED_FOLDER, Flaw, Seen
from hillgate.settings import with_config


@dataclass(frozen=True)
class Surroundings:
    """Where the job runs. The defaults describe a run outside the Action."""

    checkout: Path
    # The job's variables, before any `setup`.
    environ: Mapping[str, str] = field(repr=False)
    # Where the pull request's agent finds its programs.
    path: str | None = None
    in_action: bool = False
    in_image: bool = False
    # None if only the two trees can tell.
    edits_workflows: Callable[[], bool | None] = lambda: None
    # Given the port of the pull request's agent, if the control has a server of its own.
    shares_a_server: Callable[[int | None], bool] = lambda port: False
    show: Callable[[str, str], None] = lambda what, output: None


@dataclass(frozen=True)
class BaseAgent:
    """The base's agent, which costs nothing until it is prepared."""

    code: BaseCode
    settings: Settings
    around: Surroundings

    @property
    def source(self) -> str:
        return self.code.name

    @contextmanager
    def prepare(self, resources: Resources) -> Iterator[Prepared]:
        scratch = Path(tempfile.mkdtemp(prefix="hillgate-control-")).resolve()
        try:
            with closing(Processes()) as processes:
                yield self._prepared(scratch, processes, resources)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def _prepared(self, scratch: Path, processes: Processes, resources: Resources) -> Prepared:
        around, tree = self.around, scratch / "tree"
        (self.code.fetch or Path.mkdir)(tree)
        moved = Relocation(around.checkout, tree)
        cwd = Path(moved.text(str(Path.cwd())))
        cwd = cwd if cwd.is_dir() and cwd.is_relative_to(tree) else tree
        base = self._base_settings(moved, cwd)
        # Judged now, before an install can add files.
        edits_workflows = around.edits_workflows()
        if edits_workflows is None:
            edits_workflows = bool(self.code.fetch) and isolation.workflows_differ(
                around.checkout, tree
            )

        options, setup = self._agent_options(base), self._setup(base)
        is_fresh = bool(setup) or around.in_image
        variables = moved.variables(around.environ)
        variables = isolation.without_job_packages(variables, tree) if is_fresh else variables
        installer = Installer(variables, scratch, processes, resources.stop, around.show, cwd)
        command = tuple(map(moved.text, options.program))
        if is_fresh:
            command = self._install(
                installer, setup and moved.text(setup), options.program, command
            )
        else:
            command = self._borrowed(installer, options.program, command)

        has_own_url = self._has_own_url(options)
        own_port = (
            isolation.address(self.settings.agent.agent_url or "")[1] if has_own_url else None
        )
        leaks = isolation.links_to(around.checkout, scratch / "agent", tree) or (
            bool(setup) and isolation.reaches_outside(command, variables, cwd, scratch)
        )
        found: dict[Flaw, bool] = {
            "not the base": self.code.in_doubt,
            "shared dependencies": leaks or not (is_fresh or options.agent_url),
            "shared server": (bool(options.agent_url) and not has_own_url)
            or around.shares_a_server(own_port),
            "workflow edited": edits_workflows,
        }
        if function := options.agent_function:
            options = replace(options, agent_python=command, agent_function=moved.text(function))
        else:
            options = replace(options, command=command)
        launch = Launch(options, variables, cwd, resources)
        flaws = tuple(flaw for flaw, applies in found.items() if applies)
        return Prepared(launch, flaws, self._acceptances_in(moved, cwd))

    def _acceptances_in(self, moved: Relocation, cwd: Path) -> tuple[Seen, ...] | None:
        """With no baseline, the files that the base has are the spent ones."""
        folder = cwd / moved.text(self.settings.gate.accepted or ACCEPTED_FOLDER)
        with suppress(HillgateError):
            if self.code.fetch:
                return tuple(Seen(file.name, file.key) for file in read_acceptances(folder))
        return None

    def _base_settings(self, moved: Relocation, cwd: Path) -> Settings:
        """The same flags over the base's config, so that an edit of it reaches one side only."""
        config = self.settings.config and cwd / moved.text(self.settings.config)
        return with_config(self.settings, config) if config and config.is_file() else self.settings

    def _agent_options(self, base: Settings) -> AgentOptions:
        options = base.agent if base.agent.names_an_agent else self.settings.agent
        # How the calls are watched is this run's choice, and no part of the agent.
        options = replace(options, capture=self.settings.agent.capture)
        url = base.control.control_agent_url or self.settings.control.control_agent_url
        return replace(options, agent_url=url) if url and options.agent_url else options

    def _setup(self, base: Settings) -> str | None:
        own = base.control.control_setup or self.settings.control.control_setup
        return own or (base.action.setup if self.around.in_action else None)

    def _has_own_url(self, options: AgentOptions) -> bool:
        ours = self.settings.agent.agent_url or ""
        return bool(options.agent_url) and isolation.address(
            options.agent_url or ""
        ) != isolation.address(ours)

    def _install(
        self,
        installer: Installer,
        setup: str | None,
        written: Sequence[str],
        command: tuple[str, ...],
    ) -> tuple[str, ...]:
        """Gives the control an environment of its own, and returns its command there."""
        tools = installer.scratch / "tools"
        tools.mkdir()
        for name in PACKAGE_MANAGERS:
            if found := shutil.which(name, path=self.around.path):
                (tools / name).symlink_to(Path(found).absolute())
        installer.add_to_path(tools)
        if not setup:
            return command
        # A Python that the command names by its path would bring its packages along.
        names_python = bool(written) and bool(PYTHON.fullmatch(Path(written[0]).name))
        python = shutil.which(written[0] if names_python else "python3", path=self.around.path)
        venv = installer.activate_new(str(Path(python or sys.executable).absolute()))
        installer.run_script("control-setup", setup)
        program = installer.cwd / command[0] if command else installer.cwd
        is_its_own = program.is_file() and program.is_relative_to(installer.scratch)
        return (
            (str(venv / "bin/python"), *command[1:]) if names_python and not is_its_own else command
        )

    def _borrowed(
        self, installer: Installer, written: Sequence[str], command: tuple[str, ...]
    ) -> tuple[str, ...]:
        """With no set-up of its own, the control runs on the job's programs and packages."""
        installer.variables["PATH"] = self.around.path or installer.variables.get("PATH", "")
        if command and "/" in command[0] and not (installer.cwd / command[0]).exists():
            return (str(Path(written[0]).absolute()), *command[1:])
        return command
