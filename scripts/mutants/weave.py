"""Writes all of a file's mutants into it, each as one arm of a `match` beside the original code."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from source import Source, Span, offset


@dataclass(eq=False)
class Mutant:
    number: int
    name: str
    file: str
    function: str
    edit: Span
    replacement: str
    body: Span
    # What its arm is a copy of. A small one keeps the build short, and tells which tests reach it.
    copied: Span

    @staticmethod
    def from_listing(number: int, listed: dict[str, Any], source: Source) -> "Mutant":
        def span(of: dict[str, Any]) -> Span:
            return Span(*(offset(source.text, **of["span"][side]) for side in ("start", "end")))

        edit, body = span(listed), source.body(span(listed["function"]))
        match listed["genre"]:
            case "BinaryOperator" | "UnaryOperator":
                copied = source.expression(edit)
            case "MatchArmGuard":
                copied = edit
            case _:
                copied = body
        function = listed["function"]["function_name"]
        return Mutant(
            number,
            listed["name"],
            listed["file"],
            function,
            edit,
            listed["replacement"],
            body,
            copied,
        )


class Woven:
    def __init__(self, original: str, mutants: list[Mutant]) -> None:
        self.text = ""
        self._original = original
        self._suspects: list[tuple[Span, list[Mutant]]] = []
        self._mutants = mutants
        self._switches: dict[Span, list[Mutant]] = defaultdict(list)
        for mutant in mutants:
            self._switches[mutant.copied].append(mutant)
        self._bodies = {mutant.body for mutant in mutants}
        # The outermost and first is last, to be popped first.
        self._left = sorted(
            {*self._switches, *self._bodies}, key=lambda span: (-span.start, span.end)
        )
        self._copy(Span(0, len(original)))

    def suspects(self, line: int, column: int) -> list[Mutant]:
        """The mutants of the smallest arm, switch or function around an error."""
        at = offset(self.text, line, column)
        around = [entry for entry in self._suspects if entry[0].holds(Span(at, at))]
        return min(around, key=lambda entry: entry[0].end - entry[0].start)[1] if around else []

    def _copy(self, span: Span) -> None:
        done = span.start
        while self._left and span.holds(self._left[-1]):
            inner = self._left.pop()
            self.text += self._original[done : inner.start]
            start = len(self.text)
            if mutants := self._switches.get(inner, []):
                self._switch(inner, mutants)
            else:
                self._copy(inner)
            if inner in self._bodies:
                # A switch within is the likelier cause of an error in the original code.
                within = [m for m in self._mutants if m.body == inner and m.copied != inner]
                mutants = within or mutants
            self._suspects.append((Span(start, len(self.text)), mutants))
            done = inner.end
        self.text += self._original[done : span.end]

    def _switch(self, span: Span, mutants: list[Mutant]) -> None:
        # The original is first, so that an arm of another type gets the blame.
        self.text += f"(match ::mutant_switch::arm(&{[m.number for m in mutants]}) {{ 0 => {{ "
        self._copy(span)
        self.text += " }"
        for arm, mutant in enumerate(mutants, 1):
            start = len(self.text)
            before = self._original[span.start : mutant.edit.start]
            after = self._original[mutant.edit.end : span.end]
            self.text += f"\n{arm} => {{ {before}{mutant.replacement}{after} }}"
            self._suspects.append((Span(start, len(self.text)), [mutant]))
        self.text += " _ => unreachable!() })"
