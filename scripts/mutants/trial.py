"""Runs each mutant against the tests that reach it, a process for each, until one of them fails."""

import os
import re
import resource
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import TypeVar

from build import SCRATCH
from weave import Mutant

T = TypeVar("T")
U = TypeVar("U")

# A test that takes longer than this is slow. Most that fail do so within as long.
QUICK_SECONDS = 0.25
MEMORY_BYTES = 4 << 30
ENVIRONMENT = {**os.environ, "RUST_BACKTRACE": "0", "PROPTEST_MAX_SHRINK_ITERS": "0"}


class Pass(Enum):
    """Every mutant goes through one before any goes through the next."""

    QUICK = "the quick tests"
    GLANCE = "the start of each slow test"
    SLOW = "the slow tests"


class Verdict(Enum):
    FAILED = "failed a test"
    HUNG = "hung"
    SURVIVED = "survived"
    OUT_OF_TIME = "ran out of time"


@dataclass(eq=False)
class Test:
    program: Path
    name: str
    seconds: float = 0
    reached: set[int] = field(default_factory=set)

    def run(self, mutant: str, timeout: float | None) -> subprocess.CompletedProcess[bytes]:
        command = [str(self.program), "--exact", self.name]
        return subprocess.run(
            command,
            input=mutant.encode(),
            capture_output=True,
            timeout=timeout,
            cwd=SCRATCH,
            env=ENVIRONMENT,
        )

    def record(self) -> None:
        start = time.monotonic()
        done = self.run("", timeout=None)
        if done.returncode:
            sys.exit(f"{done.stdout.decode()}error: {self.name} fails with no mutant")
        self.seconds = time.monotonic() - start
        self.reached = set(map(int, re.findall(rb"<reached (\d+)>", done.stderr)))


def on_all_cores(work: Callable[[T], U], items: Iterable[T]) -> list[U]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(work, items))


class Trial:
    def __init__(self, programs: list[Path], deadline: float) -> None:
        # The tests inherit these. Some mutants allocate as they spin, and some abort.
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        self.deadline = deadline
        self.tests = [
            Test(program, name)
            for program in programs
            for name in re.findall(
                r"(?m)^(.*): test$", subprocess.check_output([program, "--list"], text=True)
            )
        ]
        on_all_cores(Test.record, self.tests)
        self.catches: dict[str, Counter[Test]] = defaultdict(Counter)

    def reaching(self, mutant: Mutant) -> list[Test]:
        return [test for test in self.tests if mutant.number in test.reached]

    def judge(self, mutant: Mutant, which: Pass) -> Verdict:
        tests = [
            t for t in self.reaching(mutant) if (t.seconds < QUICK_SECONDS) == (which is Pass.QUICK)
        ]
        # A test that caught a neighbour is the best guess.
        near, far = self.catches[mutant.function], self.catches[mutant.file]
        for test in sorted(tests, key=lambda test: (-near[test], -far[test], test.seconds)):
            if time.monotonic() > self.deadline:
                return Verdict.OUT_OF_TIME
            timeout = QUICK_SECONDS if which is Pass.GLANCE else 1 + 4 * test.seconds
            try:
                if test.run(str(mutant.number), timeout).returncode:
                    near[test] += 1
                    far[test] += 1
                    return Verdict.FAILED
            except subprocess.TimeoutExpired:
                if which is not Pass.GLANCE:
                    return Verdict.HUNG
        return Verdict.SURVIVED
