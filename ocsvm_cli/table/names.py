"""Names of columns: how they are made, compared, chosen and listed."""

from __future__ import annotations

from collections.abc import Sequence
from unicodedata import normalize

from ocsvm_cli.errors import InputError


def column_names(header: Sequence[str]) -> list[str]:
    """Usable names for the cells of a header."""
    names: dict[str, None] = {}
    for place, cell in enumerate(header, 1):
        name = " ".join(cell.strip().strip('"').split()) or f"column_{place}"
        while name in names:
            name = f"{name}_{place}"
        names[name] = None
    return list(names)


def fold(name: str) -> str:
    """A name or a category, as it is compared."""
    plain = name if name.isascii() else normalize("NFC", name)
    return " ".join(plain.strip().strip('"\0').split()).casefold()


def find_names(wanted: Sequence[str], names: Sequence[str]) -> list[int | None]:
    """Each wanted name's place in `names`: spelt exactly so, or else in any letter case."""
    exact = {name: place for place, name in enumerate(names)}
    taken = set(wanted)
    loose: dict[str, int] = {}
    if not taken <= exact.keys():
        loose = {fold(name): place for name, place in reversed(exact.items()) if name not in taken}
    return [exact[name] if name in exact else loose.get(fold(name)) for name in wanted]


def select(choices: Sequence[str | int], names: Sequence[str], option: str) -> list[int]:
    """The places of columns given by name or 1-based position, singly or comma-separated."""
    places = []
    for choice in map(str, choices):
        whole = find_names([choice], names)[0] is not None
        for part in [choice] if whole else filter(None, map(str.strip, choice.split(","))):
            place = find_names([part], names)[0]
            if place is None and part.isdecimal():
                place = int(part) - 1
                if not 0 <= place < len(names):
                    raise InputError(f"{option}: no column {part}; positions are 1 to {len(names)}")
            if place is None:
                raise InputError(f"{option}: no column {part!r}{suggestion(part, names)}")
            places.append(place)
    return list(dict.fromkeys(places))


def suggestion(name: str, names: Sequence[str], called: str = "the columns") -> str:
    from difflib import get_close_matches

    folded = {fold(known): known for known in names}
    if close := get_close_matches(fold(name), folded, 1, 0.5):
        return f"; did you mean {folded[close[0]]!r}?"
    return f"; {called} are {listing(names)}"


def listing(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most + 1 else ""
    return ", ".join(names[:most] if more else names) + more
