"""Builds the tests once, in a scratch copy of the crate that holds every mutant that compiles."""

import json
import re
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from source import Source
from weave import Mutant, Woven

ROOT = Path(__file__).resolve().parents[2]
SCRATCH = ROOT / "target/mutants"

SWITCH_MANIFEST = """
[package]
name = "mutant-switch"
edition = "2024"

[lib]
path = "switch.rs"
"""

MANIFEST_ADDITIONS = """
[dependencies.mutant-switch]
path = "switch"

[profile.dev.package.mutant-switch]
opt-level = 3

[profile.dev.package.futures-inflight]
debug = false

# `cargo check` does not see these. Such a mutant panics when it runs.
[lints.rust.arithmetic_overflow]
level = "allow"

[lints.rust.unconditional_panic]
level = "allow"
"""


def copy_crate() -> None:
    shutil.rmtree(SCRATCH, ignore_errors=True)
    shutil.copytree(ROOT, SCRATCH, ignore=shutil.ignore_patterns("target", ".git", "mutants.out*"))
    # The copy shares the built dependencies. Another version keeps its own files apart from ours.
    manifest = (ROOT / "Cargo.toml").read_text()
    manifest = re.sub(r'(?m)^(version = "[^"]*)"', r'\1-mutants"', manifest, count=1)
    (SCRATCH / "Cargo.toml").write_text(manifest + MANIFEST_ADDITIONS)
    (SCRATCH / "switch").mkdir()
    (SCRATCH / "switch/Cargo.toml").write_text(SWITCH_MANIFEST)
    shutil.copy2(Path(__file__).with_name("switch.rs"), SCRATCH / "switch")


def cargo(*arguments: str) -> tuple[bool, list[dict[str, Any]]]:
    command = ["cargo", *arguments, "--quiet", "--target-dir", str(ROOT / "target")]
    done = subprocess.run([*command, "--message-format=json"], cwd=SCRATCH, capture_output=True)
    messages = [json.loads(line) for line in done.stdout.splitlines()]
    if done.returncode and not errors(messages):
        sys.exit(done.stderr.decode())
    return done.returncode == 0, messages


def errors(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    said = [message["message"] for message in messages if message["reason"] == "compiler-message"]
    return [message for message in said if message["level"] == "error"]


def places(error: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Where an error points, and then the calls of the macros that it is in."""
    for span in sorted(error["spans"], key=lambda span: not span["is_primary"]):
        while span:
            yield span
            span = span["expansion"] and span["expansion"]["span"]


def blamed(found: list[dict[str, Any]], files: dict[str, Woven]) -> set[Mutant]:
    suspects: list[list[Mutant]] = []
    for error in found:
        candidates = [
            files[file].suspects(place["line_start"], place["column_start"])
            for place in places(error)
            if (file := place["file_name"]) in files
        ]
        if any(candidates):
            suspects.append(min(filter(None, candidates), key=len))
    # An error with many suspects may only follow from one with a single suspect.
    certain = {mutants[0] for mutants in suspects if len(mutants) == 1}
    return certain.union(*(mutants for mutants in suspects if certain.isdisjoint(mutants)))


def weave_viable(mutants: list[Mutant], sources: dict[str, Source]) -> list[Mutant]:
    """Checks the library again and again, without the mutants that its errors point to."""
    while True:
        files = {
            file: Woven(source.text, [mutant for mutant in mutants if mutant.file == file])
            for file, source in sources.items()
        }
        for file, woven in files.items():
            (SCRATCH / file).write_text(woven.text)
        is_built, messages = cargo("check", "--lib")
        if is_built:
            return mutants
        if not (faulty := blamed(errors(messages), files)):
            fail(messages)
        mutants = [m for m in mutants if m not in faulty or m.copied != m.body]
        for mutant in faulty:
            mutant.copied = mutant.body


def build_tests() -> list[Path]:
    settings = tomllib.loads((ROOT / ".cargo/mutants.toml").read_text())
    is_built, messages = cargo("test", "--no-run", *settings["additional_cargo_args"])
    if not is_built:
        fail(messages)
    built = [message for message in messages if message["reason"] == "compiler-artifact"]
    return [Path(artifact["executable"]) for artifact in built if artifact["profile"]["test"]]


def fail(messages: list[dict[str, Any]]) -> None:
    said = "".join(error["rendered"] for error in errors(messages))
    sys.exit(f"{said}error: the copy in {SCRATCH} does not build, and no mutant is to blame")
