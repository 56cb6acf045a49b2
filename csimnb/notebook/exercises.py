"""Checks for exercises. Each prints a tick or a hint, and never stops a notebook."""

from numbers import Real

TICK, NOT_YET = "✓", "Not yet:"


def check(what: str, got: object, expected: object, *, within: float = 0, hint: str = "") -> None:
    """Say whether a student's model did as asked, and if not, what it did instead.

        check("the jobs done", sim["server"].done, 5, hint="Does the routine loop?")

    Numbers, also those inside lists and tuples, may be out by `within`.
    """
    if _agree(got, expected, within):
        print(f"{TICK} Right: {what}.")
    else:
        wanted = _text(expected) + (f" ± {_text(within)}" if within else "")
        _not_yet(f"for {what}, expected {wanted}, got {_text(got)}.", hint)


def check_answer(answer: object, right: object, *, within: float = 0, hint: str = "") -> None:
    """Say whether an answer is right, without showing the right one. `...` is no answer yet.

    Work `right` out by running a model, so that the cell does not give it away either.
    """
    if answer is ...:
        _not_yet("put your answer in place of the three dots.", hint)
    elif _agree(answer, right, within):
        print(f"{TICK} Right: {_text(answer)}.")
    elif isinstance(answer, Real) and isinstance(right, Real):
        _not_yet(f"{_text(answer)} is too {'low' if answer < right else 'high'}.", hint)
    else:
        _not_yet(f"it is not {_text(answer)}.", hint)


def _not_yet(fault: str, hint: str) -> None:
    print(f"{NOT_YET} {fault}" + (f"\nHint: {hint}" if hint else ""))


def _agree(got: object, expected: object, within: float) -> bool:
    if isinstance(got, Real) and isinstance(expected, Real):
        return abs(float(got) - float(expected)) <= within or got == expected
    if isinstance(got, list | tuple) and isinstance(expected, list | tuple):
        pairs = zip(got, expected, strict=False)
        return len(got) == len(expected) and all(_agree(*pair, within) for pair in pairs)
    # An array compares element by element, and is neither true nor false.
    return (got == expected) is True


def _text(value: object) -> str:
    if isinstance(value, Real) and not isinstance(value, int):
        return f"{float(value):.6g}"
    if isinstance(value, list | tuple):
        brackets = "[]" if isinstance(value, list) else "()"
        return brackets[0] + ", ".join(map(_text, value)) + brackets[1]
    return repr(value)
