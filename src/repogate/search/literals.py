"""The text that every match of a regex must hold. In any doubt, none."""

import re
import warnings
from typing import Any

# All of these are needed. An inner tuple gives alternatives, of which one will do.
Needs = list["str | tuple[Needs, ...]"]


def needs_of(pattern: str) -> Needs:
    """RE2's binding does not tell, so this reads the standard library's tree of the same pattern."""
    if "[:" in pattern:  # The one construct that both accept and read differently.
        return []
    try:
        with warnings.catch_warnings(action="ignore"):
            return _needs(re._parser.parse(pattern))  # type: ignore[attr-defined]
    except (re.error, RecursionError, OverflowError, ValueError):
        return []


def _needs(sequence: Any) -> Needs:
    needs: Needs = []
    run = ""
    for code, value in sequence:
        if code.name == "LITERAL":
            run += chr(value)
            continue
        needs, run = [*needs, run], ""
        if code.name == "SUBPATTERN" or (code.name in ("MAX_REPEAT", "MIN_REPEAT") and value[0] > 0):
            needs += _needs(value[-1])
        elif code.name == "BRANCH":
            needs.append(tuple(map(_needs, value[1])))
    return [need for need in (*needs, run) if need]
