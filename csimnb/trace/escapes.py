r"""Any text as one word of a `.sr` line, and back.

`\{20}` is the character with that hexadecimal code and `\{}` is no character. `\{#7}` is no
character either: it tells apart equal messages that did not arrive in the order they were sent,
and it marks the record of a fault. That of a loss has the same tag as the send that it loses.
"""

import re

MARK = "\\{"
NOTHING = "\\{}"

_AWKWARD = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff\ufeff]|\\(?=\{)")
_ESCAPE = re.compile(r"\\\{(?:([0-9a-f]{1,4})|#[0-9]+)?\}")
_TAG = re.compile(r"\\\{#([0-9]{1,18})\}\Z")


def escape(text: str) -> str:
    """Return `text` as a word: not empty, and with no space or control character."""
    return _AWKWARD.sub(lambda found: f"\\{{{ord(found[0]):x}}}", text) or NOTHING


def tag(number: int) -> str:
    """Return an ending for a message's value that takes part in pairing and then disappears."""
    return f"\\{{#{number}}}"


def tag_of(word: str) -> int | None:
    """Return the number in the tag that ends a value, if there is one."""
    found = _TAG.search(word)
    return int(found[1]) if found else None


def unescape(word: str) -> str:
    """Return the text that a word stands for."""
    if MARK not in word:
        return word
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else "", word)
