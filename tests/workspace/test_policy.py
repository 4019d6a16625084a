"""Which files are denied, in the tree and at a commit."""

import shutil
import unicodedata

import pytest

SECRETS = """
    .env .ENV pkg/.env.local prod.env .envrc .ssh/config home/.aws/config .gnupg/pubring.kbx .kube/config
    .docker/config.json app/.docker/config.json tls/site.pem tls/site.KEY a.p12 a.pfx a.jks a.keystore
    id_rsa keys/id_ed25519 id_ecdsa id_dsa authorized_keys .npmrc .pypirc .netrc .git-credentials .pgpass
    main.tfstate main.tfstate.backup secrets/db.yaml ops/Credentials/deep/token secrets/a.json
    .ssh/helper.py .ssh/config.example
"""
LOOK_ALIKES = """
    .env.example .env.sample .env.template .env.dist pkg/.env.local.example src/secrets/manager.py
    credentials/store.go environment.py key.ts .docker/Dockerfile config.json .gitignore .github/ci.yml
    secrets.md monkey env/settings.txt
"""
DENIED, READABLE = SECRETS.split(), LOOK_ALIKES.split()
REFS = pytest.mark.parametrize("ref", [None, "HEAD"])


def visible(served, **where):
    """The files that a listing shows, which must be those that a search looks at."""
    entries = served.call("list_files", **where)["entries"]
    listed = {entry["path"] for entry in entries if entry["type"] == "file"}
    matches = served.call("search_code", query="needle", **where)["matches"]
    assert {match["path"] for match in matches} == listed
    return listed


@REFS
def test_secret_files_are_denied_and_their_look_alikes_are_not(repo, serve, ref):
    repo.commit(files=dict.fromkeys(DENIED + READABLE, "needle\n"))
    served = serve(repo.root)
    codes = {path: served.call("read_file", path=path, ref=ref).code for path in DENIED + READABLE}
    assert codes == dict.fromkeys(DENIED, "PATH_DENIED") | dict.fromkeys(READABLE)
    assert visible(served, ref=ref) == set(READABLE)


def test_include_ignored_does_not_reach_denied_files(repo, serve):
    for path in [*DENIED, "plain.txt"]:
        repo.write(path, "needle\n")
    repo.write(".git/info/exclude", "*\n# needle\n")
    assert visible(serve(repo.root), include_ignored=True) == {"plain.txt"}


def test_a_secret_that_is_only_in_an_old_commit_is_denied(repo, serve):
    old = repo.commit(files={".env": "needle\n"})
    repo.git("rm", ".env")
    repo.commit()
    assert serve(repo.root).call("read_file", path=".env", ref=old).code == "PATH_DENIED"


@pytest.mark.parametrize("path", [".env", ".git/config", ".GIT/config", "a/../.env", ".env/", r"\x2eenv"])
def test_a_denied_path_is_refused_the_same_whether_or_not_it_exists(repo, serve, path):
    served = serve(repo.root)
    absent = served.call("read_file", path=path)
    repo.write(".env", "needle\n")
    assert absent.is_error
    assert served.call("read_file", path=path).text == absent.text


@pytest.mark.parametrize("path", [".git", ".ssh", ".env"])
def test_naming_a_denied_path_does_not_list_or_search_it(repo, serve, path):
    repo.commit(files={".ssh/config": "needle\n", ".env": "needle\n"})
    served = serve(repo.root)
    assert served.call("list_files", path=path).code == "PATH_DENIED"
    assert served.call("search_code", query="needle", path=path).code == "PATH_DENIED"


@REFS
@pytest.mark.parametrize(
    ("link", "target", "path"),
    [
        ("notes.txt", ".env", "notes.txt"),
        ("docs", ".ssh", "docs/config"),
        ("docs", ".git", "docs/config"),
        ("docs", "secrets", "docs/db.yaml"),
        ("prod.env", "plain.txt", "prod.env"),
    ],
)
def test_a_link_and_its_target_must_both_pass_the_policy(repo, serve, link, target, path, ref):
    (repo.root / link).symlink_to(target)
    repo.commit(
        files=dict.fromkeys([".env", ".ssh/config", "secrets/db.yaml"], "needle\n") | {"plain.txt": ""}
    )
    served = serve(repo.root)
    assert served.call("read_file", path=path, ref=ref).code == "PATH_DENIED"
    assert served.call("search_code", query="needle", ref=ref)["matches"] == []
    assert not (served.call("search_code", query="needle", path=link, ref=ref).data or {}).get("matches")


@REFS
def test_listings_and_searches_give_only_the_number_of_denied_files(repo, serve, ref):
    repo.commit(files=dict.fromkeys([".env", "a/site.pem", "a/b/id_rsa", "plain.txt"], "needle\n"))
    served = serve(repo.root)
    for answer in (served.call("list_files", ref=ref), served.call("search_code", query="needle", ref=ref)):
        assert "3 denied" in answer.text
        assert not any(name in answer.text for name in (".env", "site.pem", "id_rsa"))


@REFS
def test_a_match_inside_a_denied_file_looks_like_no_match(repo, serve, ref):
    repo.commit(files={".env": "TOKEN=aaaa\n", "plain.txt": "x\n"})
    served = serve(repo.root)
    hit, miss = (served.call("search_code", query=query, ref=ref) for query in ("=aaaa", "=bbbb"))
    assert hit.text.replace("aaaa", "bbbb") == miss.text
    assert hit["matches"] == []


@REFS
@pytest.mark.parametrize("pattern", ["data/café/**", "data/café/", "café", "DATA/CAFÉ/*", "*.{csv,tsv}"])
def test_deny_adds_to_the_list_whatever_the_case_or_unicode_form(repo, serve, pattern, ref):
    path = unicodedata.normalize("NFD", "data/Café/2020/all.csv")
    repo.commit(files=dict.fromkeys([path, ".env", "data/plain.txt"], "needle\n"))
    served = serve(repo.root, deny=[pattern])
    assert served.call("read_file", path=path, ref=ref).code == "PATH_DENIED"
    assert visible(served, ref=ref) == {"data/plain.txt"}


@REFS
def test_allow_denies_everything_else_and_never_opens_a_secret(repo, serve, ref):
    files = ["src/a.py", "src/.env", "src/private.py", "docs/deep/b.md", "docs/c.txt", "top.py"]
    repo.commit(files=dict.fromkeys(files, "needle\n"))
    served = serve(repo.root, allow=["src/**", "*.md"], deny=["private.py"])
    readable = {path for path in files if not served.call("read_file", path=path, ref=ref).is_error}
    assert readable == visible(served, ref=ref) == {"src/a.py", "docs/deep/b.md"}
    assert visible(served, path="docs", ref=ref) == {"docs/deep/b.md"}


@REFS
def test_a_git_folder_under_another_name_is_denied(repo, serve, ref):
    repo.commit(files={"plain.txt": "needle\n", "docs/HEAD": "needle\n"})
    shutil.copytree(repo.root / ".git", repo.root / "old/backup")
    repo.write("old/backup/config", "# needle\n")
    repo.write("old/backup/logs/note", "needle\n")
    repo.commit()
    served = serve(repo.root)
    for path in ("old/backup/config", "old/backup/logs/note"):
        assert served.call("read_file", path=path, ref=ref).code == "PATH_DENIED"
    assert served.call("list_files", path="old/backup/logs", ref=ref).code == "PATH_DENIED"
    assert visible(served, ref=ref) == {"plain.txt", "docs/HEAD"}


def test_our_config_state_and_cache_are_denied_inside_a_root(repo, machine):
    machine.env |= {f"XDG_{kind}_HOME": str(repo.root / kind) for kind in ("CONFIG", "STATE", "CACHE")}
    machine.config = repo.root / "CONFIG/repogate/config.toml"
    repo.write("plain.txt", "needle\n")
    served = machine.serve(repo.root, description="needle")
    ours = ["CONFIG/repogate/config.toml", "STATE/repogate/note.txt", "CACHE/repogate/note.txt"]
    for path in ours[1:]:
        repo.write(path, "needle\n")
    for path in ours:
        assert served.call("read_file", path=path).code == "PATH_DENIED"
    assert visible(served, include_ignored=True) == {"plain.txt"}


def test_a_config_file_named_by_flag_is_denied_inside_a_root(repo, machine):
    config = repo.write("gate.toml", f'[projects.shop]\nroot = "{repo.root}"\n')
    done = machine.run("call", "read_file", "path=gate.toml", "--config", config)
    assert "PATH_DENIED" in done.stdout + done.stderr
