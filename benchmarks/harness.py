"""What all cases share: the peers' environment, timing, and the rows of the report."""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

FOLDER = Path(__file__).parent
ROUNDS = 3
#: What the command line gave.
OPTIONS = argparse.Namespace()


@dataclass(frozen=True)
class Row:
    label: str
    ours: float
    unit: str
    #: With a peer, the least speed-up; without, the most that `ours` may be.
    target: float | None = None
    peer: float | None = None
    note: str = ""

    def __str__(self) -> str:
        text = f"{self.label:58}{self.ours:9.3g} {self.unit:9}"
        if self.peer is not None:
            text += f"peer {self.peer:<8.4g}{self.peer / self.ours:5.1f}x  "
        if self.target is not None:
            met = self.ours <= self.target if self.peer is None else self.peer / self.ours >= self.target
            text += f"target {self.target:g}{'' if self.peer is None else 'x'} {'met' if met else 'MISSED'}  "
        return text + self.note


class Peers:
    """They need other versions of NumPy, so they live in an environment of their own."""

    def __init__(self, python: str | None) -> None:
        self._given = python

    @cached_property
    def python(self) -> str:
        if self._given:
            return self._given
        python = FOLDER / ".peers" / "bin" / "python"
        if not python.exists():
            subprocess.run([sys.executable, "-m", "venv", FOLDER / ".peers"], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "-r", FOLDER / "peers" / "requirements.txt"], check=True)
        return str(python)

    def command(self, script: str, folder: str, **settings: Any) -> list[str]:
        """A script that runs on spikenet does so in our own environment."""
        python = sys.executable if "spikenet" in settings else self.python
        return [python, str(FOLDER / "peers" / f"{script}.py"), json.dumps({"folder": folder, **settings})]

    @contextmanager
    def started(self, script: str, environment: dict[str, str] | None = None, **settings: Any) -> Iterator["Peer"]:
        """Built and waiting, so that its runs can alternate with ours."""
        with TemporaryDirectory() as folder:
            command = self.command(script, folder, **settings)
            pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            with subprocess.Popen(command, env=os.environ | (environment or {}), **pipes) as process:
                peer = Peer(process)
                peer.answer()
                yield peer


class Peer:
    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self._process, self.best = process, float("inf")

    def ask(self, runs: int = 1) -> None:
        print(runs, file=self._process.stdin, flush=True)

    def answer(self) -> dict[str, float]:
        """The seconds that its simulation loops took, and a figure that shows it did the same work."""
        for line in self._process.stdout or ():
            if line.startswith("{"):
                return json.loads(line)
        raise RuntimeError("a peer stopped; its error is above")

    def run(self) -> dict[str, float]:
        self.ask()
        answer = self.answer()
        self.best = min(self.best, answer["seconds"])
        return answer


Case = Callable[[Peers], Iterator[Row]]
CASES: dict[str, Case] = {}


def case(function: Case) -> Case:
    """Its name starts with the kind of device that it needs."""
    CASES[function.__name__] = function
    return function


def timed(work: Callable[..., Any], *args: Any, **keywords: Any) -> tuple[float, Any]:
    began = perf_counter()
    outcome = work(*args, **keywords)
    return perf_counter() - began, outcome


def _timed_run(simulation: Any, duration: Any, afresh: bool) -> tuple[float, Any]:
    if afresh:  # for a network that changes as it runs
        simulation.reset()
    return timed(simulation.run, duration, progress=False)


def best_run(simulation: Any, duration: Any, afresh: bool = False) -> tuple[float, Any]:
    """The seconds of the fastest whole call, and its result."""
    return min((_timed_run(simulation, duration, afresh) for _ in range(ROUNDS)), key=lambda run: run[0])


def race(simulation: Any, duration: Any, *rivals: Peer, afresh: bool = False) -> tuple[float, Any, dict[str, float]]:
    """Alternates with the rivals, so that the machine's moods hit all alike. Returns the best of each side."""
    ours, theirs = [], []
    for _ in range(ROUNDS):
        ours.append(_timed_run(simulation, duration, afresh))
        theirs += [rival.run() for rival in rivals]
    return *min(ours, key=lambda run: run[0]), min(theirs, key=lambda run: run["seconds"])
