"""Where the words of a line stand, and under which name of the header."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from ocsvm_cli.table.spelling import is_number

_WORD = re.compile(r"\S+", re.ASCII)
_PHRASE = re.compile(r"\S+(?: \S+)*", re.ASCII)  # words that are one space apart


class Span(NamedTuple):
    start: int
    end: int

    def overlap(self, other: Span) -> int:
        """Negative by the distance between them if they do not overlap."""
        return min(self.end, other.end) - max(self.start, other.start)


def words_in(line: str, start: int = 0, end: int | None = None) -> list[Span]:
    return [Span(*word.span()) for word in _WORD.finditer(line, start, end or len(line))]


def names_in(header: str, rows: Sequence[str], known: Sequence[str]) -> list[Span]:
    """Words one space apart, as in "Mounted on", may be one name. `known` names always are."""
    words, cells = words_in(header), [words_in(row) for row in rows]
    spans = [Span(at, at + len(n)) for n in known if " " in n and (at := header.find(n)) >= 0]
    too_many = 2 * sum(len(row) < len(words) for row in cells) > len(cells)
    names = words[:1]
    for word in words[1:]:
        left, gap = names[-1], Span(names[-1].end, word.start)
        joined = any(gap.overlap(span) > 0 for span in spans)
        if too_many and gap.end - gap.start == 1:
            joined |= 2 * sum(_has_cell_under_each(row, left, word) for row in cells) < len(cells)
        if joined:
            names[-1] = Span(left.start, word.end)
        else:
            names.append(word)
    return names


def _has_cell_under_each(row: list[Span], left: Span, right: Span) -> bool:
    under = [[cell for cell in row if cell.overlap(name) > 0] for name in (left, right)]
    return all(under) and under[0] != under[1]


def placed(line: str, names: list[Span]) -> list[str] | None:
    """A cell under each name; None unless each is flush with its own, and clear of the others."""
    groups: list[list[Span]] = [[] for _ in names]
    place = 0
    for found in _PHRASE.finditer(line):
        phrase = Span(*found.span())
        place = _nearest(phrase, names, place)
        neighbours = names[max(place - 1, 0) : place + 2]
        shared = sum(phrase.overlap(name) > 0 for name in neighbours) > 1
        if shared:
            place = next(j for j, name in enumerate(names) if phrase.overlap(name) > 0)
        for word in words_in(line, *phrase):
            if shared and word.overlap(names[nearest := _nearest(word, names, place)]) > 0:
                place = nearest
            groups[place].append(word)
    cells = []
    for j, (group, name) in enumerate(zip(groups, names, strict=True)):
        start, end = (group[0].start, group[-1].end) if group else (name.start, name.start)
        run_together = len(group) > 1 and all(is_number(line[a:b]) for a, b in group)
        neighbours = names[max(j - 1, 0) : j] + names[j + 1 : j + 2]
        intrudes = any(Span(start, end).overlap(other) > 0 for other in neighbours)
        if run_together or intrudes or (start != name.start and end != name.end):
            return None
        cells.append(line[start:end])
    return cells


def _nearest(word: Span, names: list[Span], first: int) -> int:
    while first + 1 < len(names) and word.overlap(names[first + 1]) > word.overlap(names[first]):
        first += 1
    return first
