"""What the sandbox needs of Python, the kernel and bubblewrap."""


def test_a_python_built_without_memfd_and_pidfd_runs_commands(scripted, monkeypatch):
    for name in ("os.memfd_create", "os.pidfd_open", "signal.pidfd_send_signal"):
        monkeypatch.delattr(name, raising=False)
    assert scripted().output("echo ran") == "ran\n"


def test_a_kernel_without_pidfd_runs_nothing(scripted, monkeypatch):
    monkeypatch.setattr("repogate.run.syscalls._PIDFD_OPEN", 9999)
    answer = scripted().call("run_command", command="sh", args=["true"])
    assert (answer.code, "Linux 5.3" in answer.text) == ("SANDBOX_UNAVAILABLE", True)


def test_more_words_than_bubblewrap_takes_are_refused_with_the_cause(scripted):
    shop = scripted(commands={str(count): {"argv": ["true", *"x" * count]} for count in (8500, 9000)})
    assert shop.call("run_command", command="8500")["passed"]
    answer = shop.call("run_command", command="9000")
    assert (answer.code, "more mounts or arguments" in answer.text) == ("SANDBOX_UNAVAILABLE", True)
