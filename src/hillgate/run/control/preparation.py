"""From the base's code to an agent that can be opened, with the flaws in its isolation."""

import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from hillgate.agents.base import Launch
from hillgate.agents.options import AgentOptions
from hillgate.results import ACCEPTED_FOLDER, Control, Flaw, Seen
from hillgate.results.acceptance_files import read_acceptances
from hillgate.run.control import isolation
from hillgate.run.control.base_code import BaseCode
from hillgate.run.control.isolation import PACKAGE_MANAGERS, PYTHON
from hillgate.run.options import Settings
from hillgate.run.provenance import describe_agent
from hillgate.run.settings import AGENT_CHOICES, with_config
from hillgate.run.variants import Prepared
from hillgate.system.errors import HillgateError
from hillgate.system.private import Private
from hillgate.system.processes import Processes
from hillgate.system.processes.installer import Installer
from hillgate.system.relocation import Relocation, without_job_packages
from hillgate.system.resources import Resources

# How the calls are watched is this run's choice, and no part of the agent.
_WATCHING = ("capture", "replay", "replay_ignore", "prices")


class Surroundings(Private, Struct, frozen=True):
    """Where the job runs. The defaults describe a run outside the Action."""

    checkout: Path
    # The job's variables, before any `setup`.
    environ: Mapping[str, str]
    # Where the pull request's agent finds its programs.
    path: str | None = None
    # When the job began, before any `setup`.
    began: float = field(default_factory=time.time)
    # The baseline's agent, where no workflow file can show that a flag was edited.
    agent_before: str | None = None
    in_action: bool = False
    in_image: bool = False
    # None if only the two trees can tell.
    edits_workflows: Callable[[], bool | None] = lambda: None
    # Given the port of the pull request's agent, if the control has a server of its own.
    shares_a_server: Callable[[int | None], bool] = lambda port: False
    show: Callable[[str, str], None] = lambda what, output: None


class BaseAgent(Struct, frozen=True):
    """The base's agent, which costs nothing until it is prepared."""

    code: BaseCode
    settings: Settings
    around: Surroundings

    @property
    def source(self) -> str:
        return self.code.name

    @property
    def has_setup(self) -> bool:
        job_setup = self.around.in_action and self.settings.action.setup
        return bool(self.settings.control.control_setup or job_setup)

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
        options = self._agent_options(base)
        # Judged now, before a set-up can add files or stop a server.
        found: dict[Flaw, bool] = {
            "not the base": self.code.in_doubt,
            "shared server": self._shares_a_server(base, options),
            "workflow edited": self._edits_workflows(tree),
            "flags edited": self._edits_flags(base, options, resources),
        }

        own_setup = base.control.control_setup or self.settings.control.control_setup
        job_setup = base.action.setup if around.in_action else None
        # The script that started a shared server could replace it with the base's.
        borrows = not own_setup and (found["shared server"] or not (job_setup or around.in_image))
        setup = None if borrows else own_setup or job_setup
        variables = moved.variables(around.environ)
        installer = Installer(variables, scratch, processes, resources.stop, around.show, cwd)
        if borrows:
            command = self._borrowed(installer, moved, options.program)
            is_shared = not (options.agent_url or job_setup or around.in_image)
        else:
            command = self._installed(installer, moved, options.program, setup)
            is_shared = isolation.sees_the_job(moved) or (
                bool(setup)
                and isolation.runs_shared_code(
                    command, installer.variables, cwd, moved, around.began
                )
            )
        found["shared dependencies"] = is_shared
        found["incomplete"] = bool(command) and isolation.lacks_files(around.checkout, tree)

        if function := options.agent_function:
            options = replace(options, agent_python=command, agent_function=moved.text(function))
        else:
            options = replace(options, command=command)
        launch = Launch(options, installer.variables, cwd, resources.in_tree(cwd, moved.text))
        flaws = tuple(flaw for flaw, applies in found.items() if applies)
        seen, trusted = self._acceptances_in(moved, cwd), self._is_trusted(base, options)
        return Prepared(launch, Control("", True, flaws, "", seen, bool(setup), trusted))

    def _is_trusted(self, base: Settings, options: AgentOptions) -> bool:
        """A change cannot vouch for itself in its config. A flag reaches both sides' settings."""
        vouching = {
            "trust-control": base.control.trust_control and self.settings.control.trust_control,
            "control-agent-url": options.agent_url and base.control.control_agent_url,
        }
        has_config = base is not self.settings
        return any(
            is_set and (has_config or name in base.given) for name, is_set in vouching.items()
        )

    def _base_settings(self, moved: Relocation, cwd: Path) -> Settings:
        """The same flags over the base's config, so that an edit of it reaches one side only."""
        config = self.settings.config and cwd / moved.text(self.settings.config)
        if not (config and config.is_file()):
            return self.settings
        return with_config(self.settings, config, self.around.environ)

    def _own_url(self, base: Settings) -> str | None:
        return base.control.control_agent_url or self.settings.control.control_agent_url

    def _agent_options(self, base: Settings) -> AgentOptions:
        ours = self.settings.agent
        options = base.agent if base.agent.names_an_agent else ours
        url = options.agent_url and (self._own_url(base) or options.agent_url)
        return replace(options, agent_url=url, **{name: getattr(ours, name) for name in _WATCHING})

    def _shares_a_server(self, base: Settings, options: AgentOptions) -> bool:
        if not options.agent_url:
            return self.around.shares_a_server(None)
        # The agent-url in the base's config is no proof: the pull request's code may answer there.
        url, ours = self._own_url(base), isolation.address(self.settings.agent.agent_url or "")
        return not url or isolation.address(url) == ours or self.around.shares_a_server(ours[1])

    def _edits_workflows(self, tree: Path) -> bool:
        if (edits := self.around.edits_workflows()) is not None:
            return edits
        return bool(self.code.fetch) and isolation.workflows_differ(self.around.checkout, tree)

    def _edits_flags(self, base: Settings, options: AgentOptions, resources: Resources) -> bool:
        """What the base's own config does not supply, the control has from this run."""
        is_ours = base is self.settings or {*AGENT_CHOICES, "agent-name"} & base.given.keys()
        before = self.around.agent_before
        now = describe_agent(replace(base, agent=options), resources.redactor.text) or ""
        return bool(is_ours and before and not isolation.is_same_agent(before, now))

    def _acceptances_in(self, moved: Relocation, cwd: Path) -> tuple[Seen, ...] | None:
        """With no baseline, the files that the base has are the spent ones."""
        folder = cwd / moved.text(self.settings.gate.accepted or ACCEPTED_FOLDER)
        with suppress(HillgateError):
            if self.code.fetch:
                return tuple(Seen(file.name, file.key) for file in read_acceptances(folder))
        return None

    def _installed(
        self, installer: Installer, moved: Relocation, written: Sequence[str], setup: str | None
    ) -> tuple[str, ...]:
        """Gives the control an environment of its own, and returns its command there."""
        command, prefix = tuple(map(moved.text, written)), installer.scratch / "global"
        installer.variables = without_job_packages(installer.variables, moved.tree, prefix)
        tools = installer.scratch / "tools"
        tools.mkdir()
        for name in PACKAGE_MANAGERS:
            if found := shutil.which(name, path=self.around.path):
                (tools / name).symlink_to(Path(found).absolute())
        installer.add_to_path(tools)
        if not setup:
            return command
        installer.add_to_path(prefix / "bin")
        # A Python that the command names by its path would bring its packages along.
        names_python = bool(written) and bool(PYTHON.fullmatch(Path(written[0]).name))
        python = shutil.which(written[0] if names_python else "python3", path=self.around.path)
        venv = installer.activate_new(str(Path(python or sys.executable).absolute()))
        installer.run_script("control-setup", moved.text(setup))
        program = installer.cwd / command[0] if command else installer.cwd
        is_its_own = program.is_file() and program.is_relative_to(installer.scratch)
        return (
            (str(venv / "bin/python"), *command[1:]) if names_python and not is_its_own else command
        )

    def _borrowed(
        self, installer: Installer, moved: Relocation, written: Sequence[str]
    ) -> tuple[str, ...]:
        """With no set-up of its own, the control runs on the job's programs and packages."""
        command = tuple(map(moved.text, written))
        installer.variables["PATH"] = self.around.path or installer.variables.get("PATH", "")
        if command and "/" in command[0] and not (installer.cwd / command[0]).exists():
            return (str(Path(written[0]).absolute()), *command[1:])
        return command
