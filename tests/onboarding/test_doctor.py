import pytest


@pytest.fixture
def failures(cli, machine, repo):
    """What fails, by subject, for a project with these keys."""

    def run(**project):
        if project:
            machine.configure({"projects": {"shop": {"root": str(repo.root), **project}}})
        done = cli("doctor", cwd=repo.root)
        rows = [line.split("\t") for line in done.out.splitlines()]
        failed = {subject: detail for state, subject, detail in rows if state != "ok"}
        assert rows, done.err
        assert done.status == bool(failed)
        return failed

    return run


def test_all_holds_after_init_and_no_command_is_run(cli, init, install, machine, repo):
    install("bin/make", f": > {machine.home}/ran")
    repo.write("Makefile", "test:")
    init("--permission", "run")
    done = cli("doctor")
    assert done.status == 0, done.out
    subjects = [line.split("\t")[1] for line in done.out.splitlines()]
    assert subjects == ["config", "git", "state", "sandbox", "shop", "shop: index", "shop: run", "shop: test"]
    assert not (machine.home / "ran").exists()


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("[projects", "Correct that line"),
        ("[projects.shop]\nroot = '/gone'", "Correct the path"),
        ("[limits]\njobs_keptt = 1", "jobs_kept"),
    ],
)
def test_a_broken_config_is_a_failed_check(failures, machine, text, fix):
    machine.configure({})
    machine.config.write_text(text)
    assert fix in failures()["config"]


def test_with_no_project_in_the_home_folder_it_names_init(cli):
    done = cli("doctor")
    assert done.status == 1
    assert "repogate init" in done.out


def test_a_missing_git_names_its_fix(failures, machine):
    machine.env["PATH"] = "/nowhere"
    assert "install" in failures()["git"].lower()


def test_an_old_git_names_its_fix(failures, install):
    install("bin/git", "echo git version 2.30.1")
    assert "2.34 or later" in failures()["git"]


def test_a_sandbox_that_cannot_start_names_its_fix(failures, install):
    install("bin/bwrap", "echo 'bwrap: No permissions to create new namespace' >&2; exit 1")
    assert "The operator can" in failures(permissions=["read", "run"])["sandbox"]


@pytest.mark.parametrize(
    ("path", "subject", "fix"),
    [
        (".state/repogate/audit", "state", "a folder of yours"),
        (".cache", "shop: index", "XDG_CACHE_HOME"),
    ],
)
def test_a_file_in_place_of_a_folder_names_its_fix(failures, machine, path, subject, fix):
    (machine.home / path).parent.mkdir(parents=True, exist_ok=True)
    (machine.home / path).touch()
    assert fix in failures()[subject]


def test_a_damaged_database_names_its_fix(failures, machine, repo):
    database = machine.serve(repo.root).gate.site.journal.database.path
    database.parent.mkdir(parents=True, exist_ok=True)
    database.write_bytes(b"no database" * 100)
    assert "move it away" in failures()["state"]


def test_a_broken_audit_chain_names_its_fix(failures, machine, repo):
    served = machine.serve(repo.root)
    for _ in range(2):
        served.call("list_projects")
    log = machine.state / "audit/audit.jsonl"
    log.write_text(log.read_text().replace("list_projects", "list_prospects", 1))
    assert "as evidence" in failures()["state"]


@pytest.mark.parametrize(
    ("keys", "subject", "fix"),
    [
        ({}, "shop: run", "repogate init"),
        ({"commands": {"t": {"argv": ["no-such-program"]}}}, "shop: t", "Install it, or set env.PATH"),
        ({"commands": {"t": {"argv": ["own"]}}}, "shop: t", "sandbox.read"),
        ({"commands": {"t": {"argv": ["true"]}}, "sandbox": {"read": ["/gone"]}}, "shop: run", "Create it"),
    ],
)
def test_a_command_that_cannot_run_names_its_fix(failures, install, keys, subject, fix):
    install("bin/own")
    assert fix in failures(permissions=["read", "run"], **keys)[subject]


@pytest.mark.parametrize(
    ("keys", "fix"),
    [
        (None, "with url and branch"),
        ({"token_env": "TOKEN"}, "Set it"),
        ({"ca_file": "/gone"}, "sync.ca_file"),
    ],
)
def test_a_remote_that_cannot_be_used_names_its_fix(failures, repo, keys, fix):
    repo.git("init", "--quiet")
    sync = {"sync": {"url": "https://git.example.com/shop", "branch": "main", **keys}} if keys else {}
    assert fix in failures(permissions=["read", "sync"], **sync)["shop: sync"]
