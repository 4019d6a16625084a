"""What is kept between calls to save time changes no answer."""

from concurrent.futures import ThreadPoolExecutor


def test_a_diff_of_the_working_tree_sees_each_write_between_calls(repo, serve):
    repo.commit("Start", {"a.py": "one\n", "b.py": "one\n"})
    shop = serve(repo.root)
    for text in ("two\n", "six\n"):
        repo.write("a.py", text)
        assert f"+{text}" in shop.call("get_diff")["files"][0]["patch"]
    repo.write("a.py", "one\n")
    repo.write("b.py", "ten\n")
    repo.write("c.py", "new\n")
    assert [file["path"] for file in shop.call("get_diff")["files"]] == ["b.py", "c.py"]
    repo.git("add", "b.py")
    assert [file["path"] for file in shop.call("get_diff")["files"]] == ["b.py", "c.py"]
    assert [file["path"] for file in shop.call("get_diff", staged=False)["files"]] == ["c.py"]


def test_the_same_texts_are_diffed_again_for_another_amount_of_context(repo, serve):
    repo.commit("Start", {"a.py": "1\n2\n3\n"})
    repo.write("a.py", "1\n2\n4\n")
    shop = serve(repo.root)
    assert "\n 2\n" in shop.call("get_diff").text
    assert "\n 2\n" not in shop.call("get_diff", context_lines=0).text


def test_commits_asked_for_at_once_and_again_each_get_their_own_files_and_message(repo, serve):
    names = [f"file{number}" for number in range(4)]
    for name in names:
        repo.commit(f"Add {name}", {name: f"{name}\n"})
    shop = serve(repo.root)

    def ask(back):
        reply = shop.call("list_changed_files", commit=f"HEAD~{back}")
        return reply["message"].split("\n")[1], [file["path"] for file in reply["files"]]

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(ask, [3, 2, 1, 0] * 3)) == [(f"Add {name}", [name]) for name in names] * 3


def test_a_damaged_object_is_an_error_and_the_next_read_works(repo, serve):
    repo.commit("Start", {"a.txt": "".join(f"{n * 7919}\n" for n in range(20_000)), "b.txt": "whole\n"})
    oid = repo.git("rev-parse", "HEAD:a.txt")
    stored = repo.root / ".git/objects" / oid[:2] / oid[2:]
    stored.chmod(0o644)
    stored.write_bytes(stored.read_bytes()[: stored.stat().st_size // 2])
    shop = serve(repo.root)
    assert shop.call("read_file", path="a.txt", ref="HEAD").code == "GIT_ERROR"
    assert shop.call("read_file", path="b.txt", ref="HEAD")["content"] == "whole"
