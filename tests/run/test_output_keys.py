from pathlib import Path

import pytest

from commands import PAUSE
from fake_keys import private_key, shown, token
from repogate.run.output import Cleaner, Output, OutputWriter
from repogate.workspace.keys import mask_text

TOKEN, KEY = token(), private_key()
TEXT = "\n".join([f"token {TOKEN}", *KEY, "done", ""])


@pytest.fixture
def writer(tmp_path):
    return OutputWriter(tmp_path, 1 << 20, Cleaner(Path("/shop"), Path("/home/ada")), mask_keys=True)


def released(writer, folder):
    writer.release()
    output = Output(folder)
    return (b"".join(block for _, block in output.blocks(0, output.size)) + output.unfinished).decode()


def test_a_key_that_comes_in_small_pieces_is_never_shown(writer, tmp_path):
    text = TEXT.replace(KEY[1], "A" * 64)  # The start of a real one only names its format.
    for start in range(0, len(text), 7):
        writer.take(False, text[start : start + 7].encode())
        assert not shown(released(writer, tmp_path), TOKEN, *KEY)
    assert released(writer, tmp_path) == mask_text(text)


def test_an_unfinished_line_without_a_key_is_shown_whole(writer, tmp_path):
    writer.take(False, b"waiting for task-12")
    assert released(writer, tmp_path) == "waiting for task-12\n"


def test_the_other_stream_cannot_end_a_key(writer, tmp_path):
    for line in KEY:
        writer.take(False, f"{line}\r\n".encode())
        writer.take(True, b"a warning\n" * 8)
    text = released(writer, tmp_path)
    assert not shown(text, *KEY)
    assert text.count("a warning") == 8 * len(KEY)


def test_a_long_line_is_not_broken_inside_a_key(writer, tmp_path):
    writer.take(False, b"0," * 40_000 + TOKEN[:20].encode())
    writer.take(False, TOKEN[20:].encode() + b"\n")
    assert released(writer, tmp_path) == "0," * 40_000 + f"\n{mask_text(TOKEN)}\n"


def test_colour_does_not_hide_a_key_from_the_mask(writer, tmp_path):
    writer.take(False, f"\x1b[31m{TOKEN[:4]}\x1b[0m{TOKEN[4:]}\n".encode())
    assert released(writer, tmp_path) == mask_text(TOKEN) + "\n"


def test_no_view_of_a_job_shows_a_key(scripts, repo):
    repo.write("keys.txt", TEXT)
    script = f"head -c 300 keys.txt; echo half >&2; {PAUSE}; tail -c +301 keys.txt; cat keys.txt >&2"
    shop = scripts.add("show", script).serve()
    job = shop.start("show")
    answers = [shop.until(job, "half")]
    scripts.proceed()
    answers += [shop.result(job), shop.look(job, offset=150), shop.look(job, stream="stderr")]
    answers.append(shop.look(job, grep="key"))
    for answer in answers:
        assert "// Keys are masked" in answer.text
        assert not shown(answer.text + answer["output"], TOKEN, *KEY)
    assert shop.look(job, grep=TOKEN[10:30])["output"] == ""


def test_output_is_not_masked_when_that_is_switched_off(scripts, repo):
    repo.write("keys.txt", TEXT)
    assert TEXT.strip() in scripts.add("show", "cat keys.txt").serve(mask_keys=False).run("show")["output"]
