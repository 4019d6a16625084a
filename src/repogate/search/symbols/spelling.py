"""One spelling for a name, whether a file or a caller wrote it."""

import re

_SEPARATOR = re.compile(r"\.|::|\\|(?<=\w)(?:#(?=\S)|->(?=\w))")
_REFERENCE = re.compile(r"^[&*](?:'\w+ )?(?:mut )?(?=[\w(\[])")
_TYPE_ARGUMENTS = re.compile(r"(?<=\w)(?<!\boperator)(?:<(?:(?!\boperator\b).)*>|\[.*\])(?=::|[.)]|$)")
_RECEIVER = re.compile(r"\(\*?(\w+)\)(?=\.)")
_AFTER_OPERATOR = re.compile(r"(?<=\boperator) (?=\W)")


def parts_of(written: str) -> list[str]:
    """`*Stack[T]` is Stack. `Stack<T>::push` and `(*Stack).push` are Stack and push."""
    plain = _TYPE_ARGUMENTS.sub("", _AFTER_OPERATOR.sub("", _REFERENCE.sub("", written)))
    plain = _RECEIVER.sub(r"\1", plain).strip("'\"")
    return [part for part in _SEPARATOR.split(plain) if part and part != "prototype"] or [plain or written]


def title_of(heading: str) -> str:
    return re.sub(r"^#+ | #+$|`", "", heading) or heading
