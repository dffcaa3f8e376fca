"""Times whole processes, taking turns so that a busy machine slows all alike."""

import compileall
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any, NamedTuple

FAIRAUDIT = str(Path(sys.executable).with_name("fairaudit"))


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def run(command: list[str], limit: float = 3600) -> Run | None:
    """None if the process was stopped at the time limit."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=errors)
        timer = threading.Timer(limit, process.kill)
        timer.start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        timer.cancel()
        if seconds >= limit:
            return None
        output.seek(0)
        errors.seek(0)
        verdicts = (0, 1) if command[0] == FAIRAUDIT else (0,)
        if os.waitstatus_to_exitcode(status) not in verdicts:
            raise RuntimeError(f"{command} failed:\n{errors.read()}")
        unit = 2**20 if sys.platform == "darwin" else 2**10
        return Run(seconds, usage.ru_maxrss / unit, output.read())


def ask_peer(python: str, module: str, *arguments: object, limit: float = 3600) -> Any:
    """What a peer's script prints last, as JSON. None if it was stopped at the time limit."""
    done = run([python, "-m", f"benchmarks.{module}", *map(str, arguments)], limit)
    return done and json.loads(done.output.splitlines()[-1])


def race(ours: list[str], peers: dict[str, list[str]], repeats: int) -> dict[str, Run]:
    """Median runs by name. A warm-up drops any peer that takes twice as long as the best."""
    # An install compiles the peers. A checkout stays uncompiled under PYTHONDONTWRITEBYTECODE.
    compileall.compile_dir(Path(__file__).parents[1] / "fairaudit", quiet=1)
    run(ours)
    warm: dict[str, float] = {}
    for name, command in peers.items():
        if result := run(command, 2 * min(warm.values(), default=1800)):
            warm[name] = result.seconds
    commands = {"fairaudit": ours}
    commands |= {name: peers[name] for name in warm if warm[name] < 2 * min(warm.values())}
    runs: dict[str, list[Run]] = {name: [] for name in commands}
    for _ in range(repeats):
        for name, command in commands.items():
            runs[name].append(run(command))
    return {
        name: Run(
            statistics.median(r.seconds for r in own), max(r.megabytes for r in own), own[0].output
        )
        for name, own in runs.items()
    }
