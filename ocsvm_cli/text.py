"""Make other people's text safe to show."""

import re

# Control characters, and the marks that reorder text on a terminal.
CONTROL = "\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069"
# No encoding or no XML has these. The first stand for the stray bytes in a file's name.
_NO_CHARACTERS = "\ud800-\udfff\ufffe\uffff"


def printable(text: str) -> str:
    """Text that cannot drive a terminal: its control characters are spelt out."""
    if text.isprintable():
        return text
    return re.sub(f"[{CONTROL}{_NO_CHARACTERS}]", lambda match: ascii(match[0])[1:-1], text)
