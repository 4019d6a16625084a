"""Whatever happens to a tree, a server that watches it and one that does not answer as git and a plain scan do.

For a longer run: NEVER_STALE_EXAMPLES=100 NEVER_STALE_SEED=7 pytest tests/snapshot/test_never_stale.py
"""

import codecs
import os
import random
import re
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import Phase, note, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from harness import Machine, Repo
from repogate.snapshot.survey import Surveyor

FOLDERS = ["a", "a/b", "a-b", "c", "c/é d", "vendor"]
PLACES = [
    os.path.join(folder, name) for folder in ["", *FOLDERS] for name in ("x.txt", "y.log", "b", "*.txt")
]
WORDS = ["amber_fox", "Amber_Fox", "brave_owl", "calm_heron", "crème_brûlée", "CRÈME_BRÛLÉE", "привет_мир"]
PATTERNS = [
    r"amber_\w+$",
    "brave_owl|calm_heron",
    "^(crème|calm)_.*(lée|heron)",
    r"(?:_fox )+brave",
    r"^.{9}$",
]
RULES = ["*.log", "!y.log", "b", "b/", "/c", "a/*", "!a/b", "x.txt", "vendor/", "*"]
MARK = "#[0-9a-f]{12}"
FILLER = "a line that no query asks for, and that makes its file large\n"
# Git compares the contents of a file whose time lies ahead, so it too notices a write that keeps the time.
AHEAD = (4_000_000_000, 4_000_000_000)


def text_of(file):
    data = file.read_bytes()
    return data.decode("utf-16" if data.startswith(codecs.BOM_UTF16_LE) else "utf-8-sig")


class Tree(RuleBasedStateMachine):
    def __init__(self, parent):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp(dir=parent))
        self.machine, self.repo = Machine(self.folder), Repo(self.folder / "shop")
        self.root, self.servers, self.deck = self.repo.root, {}, []

    @initialize(chance=st.integers().map(random.Random))
    def plant(self, chance):
        self.chance = chance
        # So many that a build after a few changes adds to the index, and does not replace it.
        files = {f"still/{number}.txt": f"{number}\n" for number in range(30)}
        self.repo.commit(
            files=files | {"large.txt": self.content(large=True), "c/large.txt": self.content(True)}
        )
        for folder in FOLDERS:
            self.put(self.somewhere([f"{folder}/x.txt"]), self.content(large=False))
        for _ in range(4):
            self.write()
        self.commit()
        self.start(watch=True)
        self.start(watch=False)
        self.build()

    def teardown(self):
        self.machine.close()
        shutil.rmtree(self.folder)

    def start(self, watch):
        projects = {"shop": {"root": str(self.root)}}
        index = {"background": False, "min_files": 1}
        self.machine.configure({"server": {"watch": watch}, "index": index, "projects": projects})
        self.servers[watch] = self.machine.open()

    def mark(self):
        """No other file has it, so a stale signature shows."""
        return f"#{self.chance.getrandbits(48):012x}"

    def put(self, file, data):
        file.write_bytes(data)
        os.utime(file, AHEAD)

    def content(self, large):
        pick = self.chance.choice
        words = pick([WORDS[:4], WORDS])
        lines = (" ".join(self.chance.sample(words, pick([1, 2]))) + "\n" for _ in range(pick([2, 4])))
        text = (FILLER * 700 * large).join([*lines, self.mark()]).replace("\n", pick(["\n", "\n", "\r\n"]))
        return text.encode(pick(["utf-8", "utf-8", "utf-8", "utf-8-sig", "utf-16"]))

    def some_file(self):
        present = [path for path in [*PLACES, "large.txt", "c/large.txt"] if (self.root / path).is_file()]
        return self.root / self.chance.choice(present or PLACES)

    def somewhere(self, places):
        place = self.root / self.chance.choice(places)
        place.parent.mkdir(parents=True, exist_ok=True)
        return place

    @rule()
    def act(self):
        """Deals from a shuffled deck, so that even a short run holds every kind of step."""
        if not self.deck:
            often = [self.write, self.write_and_keep_size_and_time, self.swap_or_move_folders, self.stage]
            twice = [self.rename, self.delete, self.edit_ignore_rules, self.check_out]
            self.deck = 4 * often + 2 * twice + [self.commit, self.build, self.restart]
            self.chance.shuffle(self.deck)
        note((step := self.deck.pop()).__name__)
        step()

    # A change that the tree's present shape rules out fails with OSError, and is no change.

    def write(self):
        with suppress(OSError):
            self.put(self.somewhere(PLACES), self.content(large=self.chance.random() < 0.1))

    def write_and_keep_size_and_time(self):
        with suppress(OSError):
            data = (file := self.some_file()).read_bytes()
            self.put(file, re.sub(MARK.encode(), self.mark().encode(), data))

    def rename(self):
        with suppress(OSError):
            self.some_file().replace(self.somewhere(PLACES))

    def delete(self):
        with suppress(OSError):
            if self.chance.random() < 0.8:
                self.some_file().unlink()
            else:
                shutil.rmtree(self.root / self.chance.choice(FOLDERS))

    def swap_or_move_folders(self):
        """By way of a place outside the project."""
        with suppress(OSError):
            one, other, outside = self.somewhere(FOLDERS), self.somewhere(FOLDERS), self.folder / "outside"
            for source, target in [(one, outside), (other, one), (outside, other)]:
                with suppress(OSError):
                    source.rename(target)

    def edit_ignore_rules(self):
        with suppress(OSError):
            files = [".gitignore", ".gitignore", "a/.gitignore", "c/.gitignore", ".git/info/exclude"]
            rules = self.chance.sample(RULES, self.chance.randrange(3))
            self.put(self.somewhere(files), "\n".join(rules).encode())

    def stage(self):
        commands = [
            ["add", "--all"],
            ["add", "--force"],
            ["add", "--intent-to-add"],
            ["rm", "--cached"],
            ["reset"],
        ]
        self.repo.git(
            *self.chance.choice(commands), "--", self.chance.choice([".", self.some_file()]), check=False
        )

    def commit(self):
        self.repo.commit()

    def check_out(self):
        commands = [["checkout", "--force", "-B", "other"], ["checkout", "--detach"], ["reset", "--soft"]]
        commits = self.repo.git("log", "--reflog", "--format=%H", "--topo-order").split()
        self.repo.git(*self.chance.choice(commands), self.chance.choice(commits), check=False)

    def build(self):
        time.sleep(0.03)  # A file is indexed only once the clock has moved on from its last write.
        self.servers[self.chance.choice([True, False])].gate.site.project("shop").index.build()

    def restart(self):
        self.servers[watch := self.chance.choice([True, False])].gate.close()
        self.start(watch)

    @invariant()
    def answers_are_right(self):
        """Each question is left out at times, so that changes pile up before it."""
        listed = self.names("ls-files", "--cached", "--others", "--exclude-standard")
        paths = sorted({path for path in listed if (self.root / path).is_file()})
        checks = [self.search, self.search_marks, self.listing, self.status, self.diff, self.survey]
        for check in self.chance.sample(checks, 4):
            check(paths)

    def names(self, command, *options):
        # Without the lock, git leaves its index as it is, and the servers have only the events to go by.
        return self.repo.git("--no-optional-locks", command, "-z", *options).split("\0")[:-1]

    def expect(self, right, field, keys, tool, **arguments):
        for watch, served in self.servers.items():
            rows = [row for page in served.pages(tool, **arguments) for row in page[field]]
            found = [tuple(row[key] for key in keys) for row in rows if row.get("type") != "dir"]
            assert sorted(found) == sorted(right), (watch, tool, arguments)

    def scope(self, paths):
        """The root, or a folder that is not ignored: to name an ignored one is to ask for all of it."""
        folder = self.chance.choice(["", "", "a", "c"])
        inside = [path for path in paths if path.startswith(folder + "/")]
        if inside and not self.repo.git("check-ignore", "--no-index", folder, check=False):
            return folder, inside
        return "", paths

    def search(self, paths):
        regex = self.chance.random() < 0.4
        self.expect_matches(self.chance.choice(PATTERNS if regex else WORDS), regex, *self.scope(paths))

    def search_marks(self, paths):
        marks = [mark for path in paths for mark in re.findall(MARK, text_of(self.root / path))]
        self.chance.shuffle(marks)
        for some in filter(None, [marks[::2], marks[1::2]]):
            self.expect_matches("|".join(some), True, "", paths)

    def expect_matches(self, query, regex, folder, paths):
        exact = self.chance.random() < 0.5
        pattern = re.compile(query, re.NOFLAG if exact else re.IGNORECASE)
        right = [
            (path, number, line)
            for path in paths
            for number, line in enumerate(text_of(self.root / path).splitlines(), 1)
            if line != FILLER[:-1] and pattern.search(line)
        ]
        options = {
            "regex": regex,
            "case_sensitive": exact,
            "path": folder,
            "max_results": self.chance.choice([5, 50]),
        }
        self.expect(right, "matches", ("path", "line", "text"), "search_code", query=query, **options)

    def listing(self, paths):
        folder, paths = self.scope(paths)
        self.expect([(path,) for path in paths], "entries", ("path",), "list_files", path=folder)

    def status(self, _):
        records, right = iter(self.names("status", "--untracked-files=all")), []
        for record in records:
            right.append((record[:2], record[3:], next(records) if "R" in record[:2] else None))
        self.expect(right, "files", ("code", "path", "old_path"), "git_status")

    def diff(self, _):
        shutil.copy2(self.root / ".git/index", saved := self.folder / "index")
        right = [(path,) for path in self.names("ls-files", "--others", "--exclude-standard")]
        # `git diff` rewrites the index even without the lock, so it is given a copy.
        changed = self.repo.git(
            "-c", f"alias.d=!GIT_INDEX_FILE='{saved}' git diff -z --name-only HEAD --", "d"
        )
        right += [(path,) for path in changed.split("\0")[:-1]]
        self.expect(right, "files", ("path",), "list_changed_files")

    def survey(self, _):
        watching, plain = (self.servers[watch].gate.site.project("shop") for watch in (True, False))
        kept, fresh = watching.surveyor.survey(), Surveyor(plain.worktree).survey()
        assert {path: each.stamps for path, each in kept.walk()} == {
            path: each.stamps for path, each in fresh.walk()
        }


def test_every_answer_equals_gits_and_a_plain_scans(tmp_path):
    examples, number = (
        int(os.environ.get("NEVER_STALE_EXAMPLES", "1")),
        int(os.environ.get("NEVER_STALE_SEED", "1")),
    )
    options = settings(max_examples=examples, stateful_step_count=54, phases=[Phase.generate])
    run_state_machine_as_test(seed(number)(lambda: Tree(tmp_path)), settings=options)


@pytest.fixture
def answers(repo, serve):
    """What one long-lived server lists, calls changed and would show a command."""
    served = serve(repo.root)

    def ask():
        listed = [entry["path"] for entry in served.call("list_files")["entries"] if entry["type"] != "dir"]
        changed = [f"{file['code']} {file['path']}" for file in served.call("git_status")["files"]]
        assert changed == repo.git("--no-optional-locks", "status", "--short", "-uall").splitlines()
        return listed, served.gate.site.project("shop").surveyor.survey().denied_folders

    return ask


def test_a_folder_that_stops_being_a_git_folder_is_seen_again(repo, answers):
    repo.commit(files={"bare/objects/a": "", "bare/refs/b": "", "bare/HEAD": "x"})
    for _ in range(2):
        assert answers()[0] == []
    (repo.root / "bare/HEAD").unlink()
    listed, hidden = answers()
    assert (listed, hidden) == (["bare/objects/a", "bare/refs/b"], [".git"])


def test_a_nested_repository_is_followed_as_it_comes_and_goes(repo, answers):
    repo.commit(files={"a.txt": ""})
    repo.write("inner/x.log", "")
    answers()
    inner = Repo(repo.root / "inner")
    assert answers()[0] == ["a.txt", "inner/x.log"]
    inner.write(".git/info/exclude", "*.log")
    assert answers()[0] == ["a.txt"]
    shutil.rmtree(inner.root / ".git")
    assert answers()[0] == ["a.txt", "inner/x.log"]


def test_a_root_that_is_replaced_is_read_anew(repo, answers):
    repo.commit(files={"a/old.txt": ""})
    answers()
    repo.root.rename(repo.root.with_name("old"))
    Repo(repo.root).commit(files={"a/new.txt": ""})
    assert answers()[0] == ["a/new.txt"]
    repo.write("a/newer.txt", "")
    assert answers()[0] == ["a/new.txt", "a/newer.txt"]
