"""Which lines of two texts differ."""

_MOST_COMPARISONS = 40_000_000_000  # About two seconds. Beyond it, a passage counts as replaced whole.


def differences(old: list[str], new: list[str]) -> list[tuple[int, int, int, int]]:
    """For each run of changed lines, its start and end in `old`, then in `new`."""
    most = min(len(old), len(new))
    head = next((count for count in range(most) if old[count] != new[count]), most)
    tail = next((count for count in range(most - head) if old[-1 - count] != new[-1 - count]), most - head)
    before, after = old[head : len(old) - tail], new[head : len(new) - tail]
    if not 1 < len(before) * len(after) <= _MOST_COMPARISONS:
        return [(head, head + len(before), head, head + len(after))] if before or after else []
    from rapidfuzz.distance import Levenshtein

    # rapidfuzz compares hashes, and two lines may share one. Numbers stand for themselves.
    number = {line: index for index, line in enumerate(before + after)}.__getitem__
    operations = Levenshtein.editops([*map(number, before)], [*map(number, after)], score_hint=64)
    blocks, old_done, done = [], 0, 0
    for same in operations.as_matching_blocks():
        if same.a > old_done or same.b > done:
            blocks.append((head + old_done, head + same.a, head + done, head + same.b))
        old_done, done = same.a + same.size, same.b + same.size
    return blocks
