"""Which units and currencies can stand in one column, and how they convert."""

from __future__ import annotations

_SECONDS = {
    "ns nsec nanosecond": 1e-9,
    "us µs μs usec microsecond": 1e-6,
    "ms msec millisecond": 1e-3,
    "s sec second": 1.0,
    "min minute": 60.0,
    "h hr hour": 3600.0,
    "d day": 86_400.0,
    "wk week": 604_800.0,
}
# A lone letter is a power of 1,024, as `df -h` and `ls -h` write sizes.
SIZE_LETTERS = "KMGTP"
_BYTES = {"B Bi byte": 1.0, "k kB": 1e3}
for _power, _letter in enumerate(SIZE_LETTERS, 1):
    _BYTES |= {f"{_letter}B": 1e3**_power, f"{_letter} {_letter}i {_letter}iB": 1024.0**_power}

_SIZES = {
    unit: (quantity, size)
    for quantity, sizes in (("seconds", _SECONDS), ("bytes", _BYTES))
    for units, size in sizes.items()
    for unit in units.split()
}
_SIGNS = {"USD": "$", "CAD": "$", "AUD": "$", "EUR": "€", "GBP": "£", "INR": "₹"}
_SIGNS |= {"JPY": "¥", "CNY": "¥"}
CURRENCY = f"[A-Z]{{0,2}}[$€£¥₹]|CHF|{'|'.join(_SIGNS)}"  # a regular expression


def quantity_of(unit: str) -> tuple[str, float]:
    """What a unit measures, and its size. An unknown unit is a quantity of its own."""
    top, slash, bottom = unit.partition("/")
    singular = top.lower().removesuffix("s") if len(top) > 2 else top
    quantity, size = _SIZES.get(top) or _SIZES.get(singular) or (singular, 1.0)
    return quantity + slash + bottom, size


def conversion(unit: str, to: str) -> float | None:
    """The factor from a cell's unit to its column's, or None. A bare number is in the column's."""
    if not unit:
        return 1.0
    (quantity, size), (wanted, wanted_size) = quantity_of(unit), quantity_of(to)
    return size / wanted_size if quantity == wanted else None


def same_currency(one: str, other: str) -> bool:
    """$ may be USD or US$, but USD is not CAD. No currency at all agrees with any."""
    pairs = ((one, other), (other, one))
    return any(a in ("", b, b[-1:], _SIGNS.get(b)) for a, b in pairs)
