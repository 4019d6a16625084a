"""For generated changes, the files and hunks equal git's own."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st

from harness import Machine, Repo

NAMES = ["a.py", "b c.txt", "[id].js", "-n", "é/文.md", "src/a.py", "src/deep/b.py", "z"]
LINES = ["", "one", "def f():", "    return 1", "-- a/x", "++ b/x", "@@ -1 +1 @@", "diff --git a b", "é\f"]
BODY = "".join(f"shared line {number}\n" for number in range(12))
WORDS = {"A": "added", "M": "modified", "D": "deleted", "R": "renamed"}

texts = st.lists(st.sampled_from(LINES), max_size=12).map("\n".join)
contents = st.tuples(texts, st.sampled_from(["", BODY]), texts).map("".join)
trees = st.dictionaries(st.sampled_from(NAMES), contents, min_size=2)


def hunks(patch):
    return re.findall(r"^@@ .*\n(?:[-+ \\].*\n)*", patch, re.MULTILINE)


def changes_by_git(repo, context):
    fields = iter(repo.git("diff", "--cached", "--name-status", "-z").split("\0")[:-1])
    patches = re.split(r"^diff --git ", repo.git("diff", "--cached", f"-U{context}") + "\n", flags=re.M)[1:]
    changes = {}
    for letter, patch in zip(fields, patches, strict=True):
        old_path = next(fields) if letter[0] == "R" else None
        signs = [line[:1] for hunk in hunks(patch) for line in hunk.split("\n")]
        changes[next(fields)] = (WORDS[letter[0]], old_path, signs.count("+"), signs.count("-"), hunks(patch))
    return changes


def changes_in(answer):
    fields = ["status", "old_path", "additions", "deletions"]
    return {file["path"]: (*map(file.get, fields), hunks(file["patch"])) for file in answer["files"]}


@settings(max_examples=20)
@given(before=trees, after=trees, context=st.integers(0, 4))
def test_changed_files_and_hunks_equal_gits(tmp_path_factory, before, after, context):
    folder = tmp_path_factory.mktemp("agreement")
    repo, machine = Repo(folder / "shop"), Machine(folder)
    repo.commit("Before", before)
    repo.git("rm", "-r", "--quiet", ".")
    for path, content in after.items():
        repo.write(path, content)
    repo.git("add", "--all")
    expected = changes_by_git(repo, context)
    shop = machine.serve(repo.root)
    try:
        assert changes_in(shop.call("get_diff", context_lines=context)) == expected
        assert changes_in(shop.call("get_diff", staged=True, context_lines=context)) == expected
        assert changes_in(shop.call("get_diff", commit=repo.commit(), context_lines=context)) == expected
    finally:
        machine.close()
