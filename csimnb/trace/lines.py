"""Splitting all the lines of a text into words at once, with array operations."""

import numpy as np
import pandas as pd

from csimnb.trace.columns import NONE, Ints, Mask, Words, starts_of_runs

MAX_DIGITS = 18
_SHORT = 32  # bytes; longer words are rare, and are compared one at a time
_FIRST_BYTES = np.array([256**count - 1 for count in range(9)], dtype=np.uint64)


class Lines:
    """Where the words are, in each line of a text that is not blank or a `#` comment."""

    def __init__(self, text: str) -> None:
        # Joining files leaves byte-order marks inside, and web pages give no-break spaces.
        text = text.replace("\ufeff", " ").replace("\xa0", " ")
        self._data = f" {text}\n{'':8}".encode(errors="surrogatepass")
        self.bytes = np.frombuffer(self._data, dtype=np.uint8)
        blank = self.bytes <= ord(" ")
        edges = np.flatnonzero(blank[1:] != blank[:-1])
        edges += 1
        self._starts, self._ends = edges[::2], edges[1::2]
        words_so_far = np.searchsorted(edges, np.flatnonzero(self.bytes == ord("\n")), "right") // 2
        counts = np.diff(words_so_far, prepend=0)
        index = np.flatnonzero(counts)
        first = (words_so_far - counts)[index]
        kept = self.bytes[self._starts[first]] != ord("#")
        self.index, self._first, self.count = index[kept], first[kept], counts[index[kept]]
        self._last = self._first + self.count - 1

    def span(self, word: Ints | int, lines: Mask | Ints | slice = slice(None)) -> tuple[Ints, Ints]:
        """Return where that word of each line starts and ends; its last word, if it has fewer."""
        which = np.minimum(self._first + word, self._last)[lines]
        return self._starts[which], self._ends[which]

    def letters(self, word: int) -> Ints:
        """Return the code of each line's one-letter word in upper case, or else 0."""
        start, end = self.span(word)
        return np.where((end - start == 1) & (self.count > word), self.bytes[start] & 0xDF, 0)

    def numbers(self, word: int) -> Ints:
        """Return each line's word as a whole number, or else `NONE`."""
        start, end = self.span(word)
        length = end - start
        number, valid = np.zeros(len(start), dtype=np.int64), length <= MAX_DIGITS
        for place in range(min(length.max(initial=0), MAX_DIGITS)):
            digit = self.bytes.take(end - (place + 1), mode="clip") - np.uint8(ord("0"))
            digit[length <= place] = 0
            valid &= digit <= 9
            number += digit * np.int64(10**place)
        return np.where(valid, number, NONE)

    def words(self, start: Ints, end: Ints) -> Words:
        """Return the text between each start and end."""
        data, length = self._data, end - start
        eights = np.ndarray(len(data) - 7, "<u8", data, strides=1)  # the 8 bytes from each place on
        codes = pd.factorize(eights[start] & _FIRST_BYTES[length.clip(0, 8)])[0]
        for offset in range(8, min(length.max(initial=0), _SHORT), 8):
            longer = np.flatnonzero(length > offset)
            more = (
                eights[start[longer] + offset] & _FIRST_BYTES[(length[longer] - offset).clip(0, 8)]
            )
            codes[longer] = (codes[longer] + 1) * len(codes) + pd.factorize(more)[0]
            codes = pd.factorize(codes)[0]
        if len(long := np.flatnonzero(length > _SHORT)):
            codes[long] = len(codes) + Words.of_text(self._texts(start[long], end[long])).codes
            codes = pd.factorize(codes)[0]
        first = np.flatnonzero(starts_of_runs(np.maximum.accumulate(codes)))
        return Words(codes, self._texts(start[first], end[first]))

    def line(self, line: int) -> str:
        """Return one line's text."""
        chosen = np.array([line])
        return self._texts(self.span(0, chosen)[0], self.span(self.count, chosen)[1])[0]

    def _texts(self, start: Ints, end: Ints) -> list[str]:
        data, spans = self._data, zip(start.tolist(), end.tolist(), strict=True)
        return [data[a:b].decode("utf-8", "surrogatepass") for a, b in spans]
