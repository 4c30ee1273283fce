"""Text that any console can print."""

import sys
import unicodedata

_SPELLED = {"−": "-", "–": "-", "±": "+/-", "≤": "<=", "≥": ">=", "∞": "inf", "·": "*", "×": "x", "→": "->"}
_SPELLED |= {"λ": "lambda", "Λ": "Lambda", "\N{COMBINING MACRON}": "bar"}


def printable(text: str) -> str:
    """The text, with whatever standard output cannot encode spelled out: θ as theta."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    if text.isascii():
        return text
    return "".join(each if each.encode(encoding, "ignore") else _spelled(each) for each in text)


def _spelled(character: str) -> str:
    name = unicodedata.name(character, "").split()
    if character not in _SPELLED and len(name) == 4 and name[0] == "GREEK":
        return name[-1].title() if character.isupper() else name[-1].lower()
    # An escape, unlike a question mark, keeps different labels apart.
    return _SPELLED.get(character) or character.encode("ascii", "backslashreplace").decode()
