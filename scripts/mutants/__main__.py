"""Checks that the tests notice a changed line of src/, with one build for all the mutants.

cargo-mutants lists them, by .cargo/mutants.toml. Those that no test catches are printed, and
saved in target/mutants-left.txt. Needs Python 3.11, Linux, and a quiet machine: a
test that takes several times as long as it did with no mutant counts as hung.
"""

import argparse
import json
import math
import random
import re
import subprocess
import sys
import time
from collections import Counter
from typing import Any

from build import ROOT, SCRATCH, build_tests, copy_crate, weave_viable
from source import Source
from trial import Pass, Trial, Verdict, on_all_cores
from weave import Mutant

LEFT = ROOT / "target/mutants-left.txt"
START = time.monotonic()


def say(text: str) -> None:
    print(f"[{time.monotonic() - START:4.0f} s] {text}", flush=True)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python3 scripts/mutants", description=__doc__)
    parser.add_argument("paths", nargs="*", help="only the files whose path has one of these in it")
    parser.add_argument(
        "--sample", type=int, metavar="N", help="only N of the mutants that compile"
    )
    parser.add_argument(
        "--minutes", type=float, default=math.inf, help="start no test after this long"
    )
    parser.add_argument("--again", action="store_true", help="only those that the last run left")
    return parser.parse_args()


def without_line(name: str) -> str:
    return re.sub(r":\d+:\d+", "", name, count=1)


def listing(arguments: argparse.Namespace) -> list[dict[str, Any]]:
    listed = json.loads(
        subprocess.check_output(["cargo", "mutants", "--list", "--json"], cwd=SCRATCH)
    )
    listed = [m for m in listed if any(path in m["file"] for path in arguments.paths or [""])]
    if arguments.again:
        left = set(map(without_line, LEFT.read_text().splitlines()))
        listed = [m for m in listed if without_line(m["name"]) in left]
    if not listed:
        sys.exit("error: no mutant matches")
    return listed


def show(heading: str, names: list[str]) -> None:
    if names:
        print(f"\n{heading} ({len(names)}):", *names, sep="\n  ")


def main() -> int:
    arguments = parse_arguments()
    copy_crate()
    listed = listing(arguments)
    sources = {file: Source((SCRATCH / file).read_text()) for file in {m["file"] for m in listed}}
    mutants = [
        Mutant.from_listing(n, m, sources[m["file"]]) for n, m in enumerate(listed) if m["function"]
    ]
    mutants = weave_viable(mutants, sources)
    say(f"{len(mutants)} of {len(listed)} mutants compile")
    # Seeded, and shuffled so that a run that is cut short has seen some of every file.
    random.Random(1).shuffle(mutants)
    left = mutants = mutants[: arguments.sample]

    programs = build_tests()
    say("built the tests")
    trial = Trial(programs, deadline=START + 60 * arguments.minutes)
    say(f"recorded what each of {len(trial.tests)} tests reaches")

    unfinished: dict[Mutant, Pass] = {}
    for which in Pass:
        verdicts = dict(zip(left, on_all_cores(lambda mutant: trial.judge(mutant, which), left)))
        counts = Counter(verdicts.values())
        say(
            f"{which.value}: "
            + ", ".join(f"{counts[verdict]} {verdict.value}" for verdict in Verdict)
        )
        left = [m for m in left if verdicts[m] in (Verdict.SURVIVED, Verdict.OUT_OF_TIME)]
        unfinished = {m: which for m in left if verdicts[m] is Verdict.OUT_OF_TIME} | unfinished
        in_order = sorted(left, key=lambda mutant: mutant.number)
        LEFT.write_text("".join(mutant.name + "\n" for mutant in in_order))

    show(
        "Not tried, since a constant has no switch",
        [m["name"] for m in listed if not m["function"]],
    )
    for which in Pass:
        show(
            f"Out of time in {which.value}",
            [m.name for m in in_order if unfinished.get(m) is which],
        )
    show("Reached by no test", [m.name for m in in_order if not trial.reaching(m)])
    show("Survived", [m.name for m in in_order if trial.reaching(m) and m not in unfinished])
    print(f"\nCaught {len(mutants) - len(left)} of {len(mutants)}.")
    return 1 if left else 0


sys.exit(main())
