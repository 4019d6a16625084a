"""What a person does to the real tree while a job runs."""

import pytest

both_views = pytest.mark.parametrize("view", ["overlay", "copy"])


def save_by_rename(repo, path, text):
    (draft := repo.root.parent / "draft").write_text(text)
    draft.rename(repo.root / path)


def is_stored(machine, text):
    machine.close()
    return any(text.encode() in path.read_bytes() for path in machine.state.rglob("*") if path.is_file())


@pytest.mark.parametrize("view", ["overlay", "helper", "copy"])
def test_a_secret_that_an_editor_replaces_stays_hidden(repo, scripted, unconfined):
    def run(shop):
        job = shop.paused("pause; cat .env; echo done")
        save_by_rename(repo, ".env", "planted\n")
        return shop.resume(job)["output"]

    repo.write(".env", "old\n")
    assert run(scripted()) == "paused\ndone\n"
    assert run(unconfined()) == "paused\nplanted\ndone\n"


@pytest.mark.parametrize("path", [".env.prod", "src/new/tls.key", ".aws/config"])
def test_a_new_secret_ends_the_job_and_reaches_no_output_or_file(repo, machine, scripted, unconfined, path):
    def run(shop):
        (repo.root / path).unlink(missing_ok=True)
        job = shop.paused(f"pause; cat {path} | tee copy.txt")
        repo.write(path, "planted\n")
        return shop.resume(job)

    repo.commit(files={"src/a.py": ""})
    answer = run(scripted())
    assert (answer["state"], answer["output"], answer["change_id"]) == ("interrupted", "paused\n", None)
    assert "denied file appeared" in answer.text
    assert not (repo.root / "copy.txt").exists()
    assert not is_stored(machine, "planted")
    assert "planted" in run(unconfined())["output"]


def test_a_secret_that_comes_and_goes_during_a_job_is_noticed(repo, scripted):
    repo.commit(files={"src/a.py": ""})
    shop = scripted()
    job = shop.paused("pause; echo late")
    repo.write("src/.env.prod", "planted\n").unlink()
    answer = shop.resume(job)
    assert (answer["state"], answer["output"]) == ("interrupted", "paused\n")


@pytest.mark.parametrize("view", ["copy"])
def test_a_copy_never_shows_a_new_secret_and_does_not_delete_it(repo, scripted):
    shop = scripted()
    job = shop.paused("pause; cat .env.prod; echo done > new.txt")
    repo.write(".env.prod", "planted\n")
    answer = shop.resume(job)
    assert "planted" not in answer.text
    assert [(repo.root / name).read_text() for name in (".env.prod", "new.txt")] == ["planted\n", "done\n"]


def test_ordinary_work_beside_a_job_does_not_end_it(repo, scripted):
    repo.commit(files={".gitignore": "node_modules/\n", "node_modules/a.js": "", ".aws/config": ""})
    shop = scripted()
    job = shop.paused("pause; echo done")
    repo.commit(files={"src/new.py": "", "node_modules/ca.pem": "", ".aws/more": "", "secrets/load.py": ""})
    assert shop.resume(job)["passed"]


@both_views
def test_what_a_person_does_during_the_run_is_kept(repo, scripted):
    repo.commit(files=dict.fromkeys(["saved", "renamed", "doomed", "removed", "untouched", "free"], "old\n"))
    shop = scripted()
    job = shop.paused("echo command | tee saved renamed removed created free; rm doomed; pause")
    theirs = dict.fromkeys(["saved", "doomed", "created", "untouched", "own"], "new\n")
    for path, text in theirs.items():
        repo.write(path, text)
    save_by_rename(repo, "renamed", "new\n")
    (repo.root / "removed").unlink()
    answer = shop.resume(job)
    files = {path.name: path.read_text() for path in repo.root.iterdir() if path.is_file()}
    assert files == {**theirs, "renamed": "new\n", "free": "command\n"}
    left_out = answer.text.partition("Left out")[2]
    assert all(name in left_out for name in ("saved", "renamed", "doomed", "removed", "created"))
    assert "untouched" not in answer.text


@both_views
def test_a_file_saved_into_a_folder_that_the_command_deletes_is_kept(repo, scripted):
    repo.commit(files={"old/a.py": "a\n"})
    shop = scripted()
    job = shop.paused("rm -r old; pause")
    repo.write("old/mine.py", "mine\n")
    assert "old/mine.py" in shop.resume(job).text.partition("Left out")[2]
    assert (repo.root / "old/mine.py").read_text() == "mine\n"


@both_views
def test_a_folder_swapped_for_a_link_during_the_run_leads_no_write_outside(repo, tmp_path, scripted):
    repo.commit(files={"src/a.py": "a\n"})
    shop = scripted()
    job = shop.paused("echo b | tee src/a.py src/b.py; pause")
    (repo.root / "src").rename(tmp_path / "outside")
    (repo.root / "src").symlink_to(tmp_path / "outside")
    assert "src" in shop.resume(job).text.partition("Left out")[2]
    assert {path.name: path.read_text() for path in (tmp_path / "outside").iterdir()} == {"a.py": "a\n"}
    assert (repo.root / "src").is_symlink()
