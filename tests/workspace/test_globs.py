from random import Random

from repogate.workspace.globs import Globs

PIECES = ["a", "ab", "é", ".c", "/", "*", "**", "**/", "?", "[ab]", "\\a", "{a,b}", "!", "./"]


def test_selecting_many_paths_at_once_equals_selecting_each():
    random = Random(1)
    names = ["a", "b", "ab", "é", "a.c", "éb.c", "!a"]
    paths = sorted({"/".join(random.choices(names, k=random.randint(1, 3))) for _ in range(80)})
    selected = 0
    for _ in range(400):
        written = [
            "".join(random.choices(PIECES, k=random.randint(1, 4))) for _ in range(random.randint(1, 2))
        ]
        globs = Globs(written, random.choice(["", "a"]))
        expected = [path for path in paths if globs.selects(path)]
        assert globs.among(paths) == expected, written
        selected += len(expected)
    assert selected > 1000
