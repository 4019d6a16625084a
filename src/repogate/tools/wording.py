"""Short forms of numbers, texts and lists, for replies."""


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def some_of(names: list[str], room: int) -> str:
    """As many names as fit, and how many do not."""
    kept = [name for name in names[:room] if (room := room - len(name) - 2) >= 0]
    if len(kept) < len(names):
        kept.append(f"{len(names) - len(kept)} more")
    return ", ".join(kept)
