"""Cases of a realistic size: two turns, long answers, tool results and a judge, all scripted."""

import contextlib
import json
import socketserver
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

from benchmarks import workloads
from benchmarks.measuring import HILLGATE, ROOT, Costs, Target, measure, memory, time_ratio
from tests.support.fake_github_repo import Repo

MIB = 1024 * 1024
SMALL, LARGE = 1_000, 10_000
_VERDICT = json.dumps({"explanation": "It is polite, and it answers the question.", "score": 5})
_COMPLETION = json.dumps({"choices": [{"message": {"content": _VERDICT}}]}).encode()


class _Judge(socketserver.StreamRequestHandler):
    """Barely an HTTP server, so that it takes little of the processor from what is measured."""

    def handle(self) -> None:
        for line in self.rfile:
            if line.lower().startswith(b"content-length:"):
                length = int(line.partition(b":")[2])
            elif line == b"\r\n":
                self.rfile.read(length)
                head = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % len(_COMPLETION)
                self.wfile.write(head + _COMPLETION)


@contextlib.contextmanager
def rich_options() -> Iterator[dict[str, object]]:
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Judge) as judge:
        threading.Thread(target=judge.serve_forever, daemon=True).start()
        yield {
            "command": f"{sys.executable} -S {ROOT}/benchmarks/rich_agent.py",
            "protocol": "jsonl",
            "concurrency": 4,
            "judge-url": f"http://127.0.0.1:{judge.server_address[1]}/v1",
            "judge-model": "scripted",
            "min-pass-rate": "90%",
        }
        judge.shutdown()


def through_the_action(folder: Path, count: int) -> tuple[Costs, Path]:
    """A first base run and then a pull request. Also gives the base run's output folder."""
    folder.mkdir()
    repo, costs, steps = Repo(folder), {}, []
    dataset = {"cases.json": {"version": "1", "cases": workloads.rich(count)}}
    events = {"first base run": lambda: repo.push(dataset), "pull request": repo.pull_request}
    with rich_options() as options, contextlib.closing(repo.github):
        for name, event in events.items():
            steps.append(step := repo.step(event(), **options))
            command = [HILLGATE.with_name("python"), ROOT / "entrypoint"]
            costs[f"{count:,} rich, {name}"] = measure(command, step.workspace, step.variables)
    assert steps[1].compared_with, "the pull request found no baseline"
    return costs, steps[0].workspace / "hillgate-results"


def run(folder: Path) -> tuple[Costs, list[Target]]:
    small, out = through_the_action(folder / "small", SMALL)
    large, _ = through_the_action(folder / "large", LARGE)
    costs, first = small | large, next(iter(small))
    sizes = {"results.json": 40, "report.html": 15}
    return costs, [
        memory(costs, first, 400),
        *(Target(f"Its {n}, in MiB", (out / n).stat().st_size / MIB, sizes[n]) for n in sizes),
        *(memory(costs, name, most) for name, most in zip(large, (2500, 700), strict=True)),
        *(time_ratio(costs, *pair, 11) for pair in zip(large, small, strict=True)),
    ]
