"""Following a reply's last line reaches everything, once, within the budget."""

import re

import pytest

BUDGET = 4000


@pytest.fixture
def follow(repo, serve):
    def follow(tool, budget=BUDGET, **arguments):
        pages = serve(repo.root, server={"reply_chars": budget}).pages(tool, **arguments)
        assert len(pages) > 1
        assert [page.text for page in pages if page.is_error or len(page.text) > budget] == []
        return pages

    return follow


def text_of(pages):
    return "\n".join(page.text for page in pages)


def test_a_change_of_3000_files_lists_each_once(repo, follow):
    names = [f"src/{number:04}.py" for number in range(3000)]
    repo.commit("Many", dict.fromkeys(names, "same\n"))
    pages = follow("list_changed_files", budget=20_000, commit="HEAD")
    assert [file["path"] for page in pages for file in page["files"]] == names


def test_a_long_status_names_each_file_once(repo, follow):
    names = [f"file-{number:04}.py" for number in range(600)]
    repo.commit("Many", dict.fromkeys(names, "same\n"))
    for name in names:
        repo.write(name, "changed\n")
    assert [file["path"] for page in follow("git_status") for file in page["files"]] == names


@pytest.mark.parametrize("is_committed", [True, False])
def test_patches_that_fit_come_whole_and_once(repo, follow, is_committed):
    repo.commit("First")
    sizes = {f"{number:02}.py": 1 + number * 37 % 90 for number in range(30)}
    for name, size in sizes.items():
        repo.write(name, "some text\n" * size)
    pages = follow("get_diff", **({"commit": repo.commit()} if is_committed else {}))
    files = [file for page in pages for file in page["files"]]
    patches = [(file["path"], file["patch"].count("+some text\n")) for file in files if file.get("patch")]
    assert sorted(patches) == list(sizes.items())
    assert {file["patch_omitted"] for file in files if not file.get("patch")} <= {"budget"}


@pytest.mark.parametrize("step", [1, 10], ids=["one hunk", "many hunks"])
def test_a_patch_over_the_budget_comes_in_parts_and_hides_no_other_file(repo, follow, step):
    numbers = range(1500)
    repo.commit("First", {"big.py": "".join(f"old {n}\n" for n in numbers)})
    big = "".join(f"old {n}\n" if n % step else f"new {n}\n" for n in numbers)
    repo.commit("Second", {"a.py": "new before\n", "big.py": big, "z.py": "new after\n"})
    added = re.findall(r"^\+new (\w+)$", text_of(follow("get_diff", commit="HEAD")), re.MULTILINE)
    assert sorted(added) == sorted(["before", "after", *map(str, numbers[::step])])


def test_a_line_over_the_budget_is_reached_whole(repo, follow):
    repo.commit("Bundle", {"bundle.js": "§" * 15_000 + "\n"})
    assert text_of(follow("get_diff", commit="HEAD")).count("§") == 15_000


def test_a_huge_commit_message_leaves_room_for_the_patch(repo, serve):
    repo.commit("s" * 9000 + "\n\n" + "body\n" * 3000, {"a.py": "one\n"})
    shop = serve(repo.root, server={"reply_chars": BUDGET})
    pages = shop.pages("get_diff", commit="HEAD")
    assert "+one" in text_of(pages)
    pages += [shop.call("git_log"), shop.call("git_blame", path="a.py")]
    assert [page.text for page in pages if page.is_error or len(page.text) > BUDGET] == []


@pytest.mark.parametrize(("asked", "limit"), [(2000, 2000), (100_000, BUDGET)])
def test_max_chars_lowers_the_budget_and_never_raises_it(repo, serve, asked, limit):
    repo.commit("First", {f"{number}.py": f"text {number}\n" * 50 for number in range(20)})
    pages = serve(repo.root, server={"reply_chars": BUDGET}).pages("get_diff", commit="HEAD", max_chars=asked)
    assert limit / 2 < max(len(page.text) for page in pages) <= limit


@pytest.mark.parametrize("reverse", [False, True])
def test_the_log_gives_each_commit_once(repo, follow, reverse):
    shas = [repo.commit(f"Step {number}") for number in range(8)]
    pages = follow("git_log", limit=3, reverse=reverse)
    assert [commit["sha"] for page in pages for commit in page["commits"]] == shas[:: 1 if reverse else -1]


def test_a_commit_made_between_pages_does_not_shift_them(repo, serve):
    shas = [repo.commit(f"Step {n}", {f"{n}.py": f"text {n}\n" * 200}) for n in range(4)]
    shop = serve(repo.root, server={"reply_chars": BUDGET})
    log, diff = shop.call("git_log", limit=2), shop.call("get_diff", base=shas[0])
    repo.commit("Meanwhile", {"0.py": "meanwhile\n"})
    assert [commit["sha"] for commit in shop.call("git_log", **log.next[1])["commits"]] == shas[1::-1]
    assert shop.call("get_diff", **diff.next[1])["head"] == shas[-1]


def test_a_long_blame_gives_each_line_once(repo, follow):
    lines = [f"line {number}" for number in range(900)]
    repo.commit("First", {"a.py": "\n".join(lines)})
    lines[::50] = ["edited"] * 18
    repo.commit("Second", {"a.py": "\n".join(lines)})
    pages = follow("git_blame", path="a.py")
    assert [line for page in pages for run in page["runs"] for line in run["lines"]] == lines
