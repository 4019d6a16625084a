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


def test_a_class_of_characters_never_matches_a_slash():
    paths = ["m/n", "m.n", "m5n", "m+n"]
    assert Globs(["m[+-9]n"]).among(paths) == ["m.n", "m5n", "m+n"]
    assert Globs(["m[[:punct:]]n"]).among(paths) == ["m.n", "m+n"]


def test_an_ignore_file_of_unclosed_brackets_is_read_to_its_end(repo, serve):
    repo.write(".gitignore", "[" * 100_000 + "\n.gitignore\n")
    repo.write("a.txt", "")
    assert [entry["path"] for entry in serve(repo.root).call("list_files")["entries"]] == ["a.txt"]
