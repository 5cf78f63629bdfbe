"""Arrow's compute functions, called as in `pyarrow.compute`.

That module writes a docstring for each of its 300 functions when it is imported, which takes a
tenth of a small command's time. What it wraps is used here directly.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pyarrow import _compute as arrow

# These take one array; their other arguments are options.
_OPTIONS = {
    "cast": lambda kind, safe=True: (arrow.CastOptions.safe if safe else arrow.CastOptions.unsafe)(
        kind
    ),
    "index_in": arrow.SetLookupOptions,
    "is_in": arrow.SetLookupOptions,
    "match_substring": arrow.MatchSubstringOptions,
    "match_substring_regex": arrow.MatchSubstringOptions,
    "replace_substring": arrow.ReplaceSubstringOptions,
    "replace_substring_regex": arrow.ReplaceSubstringOptions,
    "utf8_trim": arrow.TrimOptions,
}


def __getattr__(name: str) -> Callable[..., Any]:
    if name.startswith("_"):
        raise AttributeError(name)
    function, options = arrow.get_function(name.rstrip("_")), _OPTIONS.get(name)

    def call(first: Any, *others: Any, **keywords: Any) -> Any:
        if options is None:
            return function.call([first, *others])
        return function.call([first], options(*others, **keywords))

    globals()[name] = call
    return call
