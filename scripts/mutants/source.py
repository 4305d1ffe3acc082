"""Finds the expression or the function body around a place in a Rust file.

This is no parser. It relies on rustfmt's spacing, and where it cuts an expression wrongly the
compiler objects, and the mutant gets a copy of the whole body instead.
"""

import re
from bisect import bisect_left
from typing import NamedTuple

TOKEN = re.compile(
    r"""(?P<comment>//[^\n]*|/\*.*?\*/)
    | b?r(?P<hashes>\#*)".*?"(?P=hashes) | "(?:\\.|[^"\\])*" | '(?:\\.[^']*|[^'\\])'
    | \w+ | :: | => | -> | \.\.= | && | \|\| | (?:<<|>>|[-+*/%^&|<>=!])= | \S""",
    re.VERBOSE | re.DOTALL,
)
BEFORE_EXPRESSION = set("( [ { } , ; : = => if while match in return break".split())
AFTER_EXPRESSION = set(") ] { } , ; => else".split())


class Span(NamedTuple):
    start: int
    end: int

    def holds(self, other: "Span") -> bool:
        return self.start <= other.start and other.end <= self.end


def offset(text: str, line: int, column: int) -> int:
    """Lines and columns count from 1."""
    return len(text) - len(text.split("\n", line - 1)[-1]) + column - 1


class Source:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = [token for token in TOKEN.finditer(text) if not token["comment"]]
        self.partners: dict[int, int] = {}
        opened = []
        for index, token in enumerate(self.tokens):
            if token[0] in ("(", "[", "{"):
                opened.append(index)
            elif token[0] in (")", "]", "}"):
                self.partners[index] = opened.pop()
                self.partners[self.partners[index]] = index

    def body(self, function: Span) -> Span:
        closing = self._index(function.end - 1)
        return Span(self.tokens[self.partners[closing]].end(), function.end - 1)

    def expression(self, operator: Span) -> Span:
        """The whole chain of operators, so that a copy with another one needs no new brackets."""
        first = last = self._index(operator.start)
        while not self._precedes_expression(first - 1):
            first = self.partners.get(first - 1, first - 1)
        while self.tokens[first][0] in ("async", "move", "||"):
            first += 1
        while self.tokens[last + 1][0] not in AFTER_EXPRESSION:
            last = self.partners.get(last + 1, last + 1)
        around = Span(self.tokens[first].start(), self.tokens[last].end())
        return around if around.holds(operator) else operator

    def _precedes_expression(self, index: int) -> bool:
        token = self.tokens[index]
        ends_closure_head = token[0] == "|" and not self.text[token.start() - 1].isspace()
        return ends_closure_head or token[0] in BEFORE_EXPRESSION

    def _index(self, at: int) -> int:
        return bisect_left(self.tokens, at, key=re.Match.start)
