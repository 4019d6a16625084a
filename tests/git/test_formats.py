"""What a newer git may write into a repository's config."""

import pytest

from trees import WRITABLE


@pytest.mark.parametrize("extension", ["unheardOf = true", "refStorage = files://{}"])
def test_a_format_that_cannot_be_read_is_refused_and_the_files_are_still_served(busy, serve, extension):
    busy.git("config", "core.repositoryFormatVersion", "1")
    with open(busy.root / ".git/config", "a") as config:
        config.write(f"[extensions]\n{extension.format(busy.root / '.git')}\n")
    shop = serve(busy.root)
    answer = shop.call("git_log")
    assert answer.code == "GIT_ERROR"
    assert "newer git" in answer.text or "extensions.refStorage" in answer.text
    assert shop.call("read_file", path="new.py")["content"] == "fresh"


def test_an_optional_hook_folder_is_protected_like_any_other(repo, serve):
    answers = []
    for setting in ("checks", ":(optional)checks"):
        repo.git("config", "core.hooksPath", setting)
        answers.append(serve(repo.root, permissions=WRITABLE).call("write_file", path="checks/a", content=""))
    assert [answer.code for answer in answers] == ["PATH_DENIED"] * 2
