"""Pipes, signals, terminals and full disks, against the real program."""

import io
import os
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import pytest

from tests.conftest import DAY, ENVIRONMENT, WEEK, normal, start

pty = pytest.importorskip("pty")
resource = pytest.importorskip("resource")

PATIENCE = 30  # seconds; it only keeps a hang from lasting for ever


def answer(process):
    line = b""
    while not line.endswith(b"\n"):
        assert select.select([process.stdout], [], [], PATIENCE)[0], "no answer"
        line += (byte := os.read(process.stdout.fileno(), 1))
        assert byte, process.stderr.read()
    return line.decode()


def send(process, text):
    os.write(process.stdin.fileno(), text.encode())


def on_terminal(*arguments, until=None, **environment):
    ours, theirs = pty.openpty()
    settings = ENVIRONMENT | {"TERM": "xterm-256color", "COLUMNS": "150"} | environment
    shown = b""
    with start(*arguments, stdout=theirs, stderr=theirs, env=settings) as process:
        os.close(theirs)
        with suppress(OSError):
            while select.select([ours], [], [], PATIENCE)[0] and (more := os.read(ours, 1 << 16)):
                shown += more
                if until and until.encode() in shown:
                    break
        process.kill()
    os.close(ours)
    return shown.decode(errors="replace")


def test_each_row_is_answered_as_it_arrives(model, day):
    with start("predict", "-m", model) as process:
        send(process, day[0] + day[1])
        assert answer(process).startswith("timestamp,") and answer(process).endswith(",1\n")
        send(process, day[2] + day[40][:30])  # half a line waits for its other half
        assert answer(process).startswith(day[2].strip())
        send(process, day[40][30:])
        assert answer(process).endswith(",-1\n")
        send(process, "\ufeff" + day[0] + day[3])  # the log was rotated
        assert answer(process).startswith(day[3].strip())
        assert process.communicate() == (b"", b"") and process.returncode == 0


def test_rows_without_a_header_are_in_the_training_file_s_order(model):
    header, first, second = WEEK.read_text().splitlines(keepends=True)[:3]
    with start("score", "-m", model) as process:
        send(process, first)
        assert answer(process).startswith(header.strip())
        assert answer(process).startswith(first.strip())
        send(process, header + second)
        assert answer(process).startswith(second.strip())


def test_npy_on_standard_input():
    np.save(data := io.BytesIO(), np.vstack([normal(5000, 3), [9, 9, 9]]))
    out, _ = start("rank", "-n", 1).communicate(data.getvalue())
    assert out.splitlines()[1].startswith(b"1,5001,")


def test_a_closed_pipe_is_141_and_silent(model):
    with start("predict", WEEK, WEEK, "-m", model, "--fail-on-anomaly") as process:
        answer(process)
        process.stdout.close()
        assert (process.wait(), process.stderr.read()) == (141, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_is_2(model):
    with (
        open("/dev/full", "wb") as full,
        start("predict", DAY, "-m", model, "--fail-on-anomaly", stdout=full) as process,
    ):
        assert process.wait() == 2 and b"No space left" in process.stderr.read()


def test_a_fit_that_cannot_finish_writing_leaves_the_old_model(write, tmp_path):
    old = write("old", "m.joblib")
    with start(
        "fit",
        WEEK,
        "-m",
        old,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999)),
    ) as process:
        assert process.wait() == 2 and b"cannot write" in process.stderr.read()
    assert old.read_text() == "old" and list(tmp_path.iterdir()) == [old]


def test_a_crash_is_2():
    code = "import ocsvm_cli.detector as d, ocsvm_cli.cli.main as m; d.read_sample = None; m.run()"
    run = subprocess.run([sys.executable, "-c", code, "rank", DAY], capture_output=True, text=True)
    assert (run.returncode, run.stderr.count("\n")) == (2, 1) and "TypeError" in run.stderr


def test_a_library_that_exits_with_1_does_not_look_like_an_alert():
    code = (
        "import ctypes, ocsvm_cli.cli.main as m;"
        "m.main = lambda _: ctypes.CDLL(None).exit(1); m.run()"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 2


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_a_run_that_is_short_of_memory_never_ends_with_1(model):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (350_000_000,) * 2)

    process = start("predict", DAY, "-m", model, preexec_fn=limit)
    out, _ = process.communicate(timeout=PATIENCE)
    assert process.returncode != 1
    assert process.returncode or out.count(b"\n") == 289


def test_a_quiet_fit_raises_no_warning_of_any_library(tmp_path):
    strict = ENVIRONMENT | {"PYTHONWARNINGS": "error"}
    process = start("fit", WEEK, "-m", tmp_path / "m", "-q", env=strict)
    assert (*process.communicate(), process.returncode) == (b"", b"", 0)


def test_under_nohup_a_hangup_is_ignored(model, day):
    def nohup():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    with start("score", "-m", model, preexec_fn=nohup) as process:
        send(process, day[0] + day[1])
        answer(process)
        process.send_signal(signal.SIGHUP)
        assert day[2].strip().encode() in process.communicate(day[2].encode())[0]
        assert process.returncode == 0


@pytest.mark.parametrize(
    ("sent", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGHUP, 129)]
)
def test_a_signal_leaves_the_old_output_and_no_litter(sent, status, model, write, day, tmp_path):
    old = write("old", "out.csv")
    summary = write('{"ok": true}', "run.json")
    line = ["score", "-m", model, "-o", old, "--summary", summary]
    with start(*line, preexec_fn=lambda: signal.signal(sent, signal.SIG_DFL)) as process:
        send(process, day[0] + day[1])
        while not any(path.stat().st_size for path in tmp_path.glob(".out.csv.*")):
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(sent)
        assert (process.wait(PATIENCE), process.stderr.read()) == (status, b"")
    assert old.read_text() == "old" and set(tmp_path.iterdir()) == {old, summary}
    assert '"ok": false' in summary.read_text()


def test_ctrl_c_stops_a_long_fit(tmp_path):
    np.save(tmp_path / "big.npy", normal(600_000, 10))
    with start(
        "fit", tmp_path / "big.npy", "-m", tmp_path / "m", "--nu", 0.5, "--width", 1
    ) as process:
        assert b"may take" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 130
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize(
    "command",
    [
        ["rank"],
        ["predict", "--explain"],
        ["score", "--format", "jsonl"],
        ["score", "-o", "/dev/stdout"],
    ],
)
def test_no_cell_can_drive_the_terminal(command, model, write, day):
    path = write(day[0] + day[1].replace("web-1", "[/bold]\x1b]0;owned\x07\x9b2J"))
    shown = on_terminal(*command, path, "-m", model, NO_COLOR="1")
    assert "[/bold]" in shown and not set("\x1b\x07\x9b") & set(shown)


def test_a_terminal_gets_a_coloured_table_and_progress(model):
    shown = on_terminal("rank", DAY, "-m", model)
    assert "─" in shown and "\x1b[31m" in shown
    assert "Ranking" in on_terminal("rank", until="Ranking")


def test_shell_completion():
    asked = {
        "_OCSVM_COMPLETE": "complete_bash",
        "COMP_WORDS": "ocsvm fit --kernel p",
        "COMP_CWORD": "3",
    }
    assert start(env=ENVIRONMENT | asked).communicate()[0].split() == [b"poly"]


def test_the_commands_import_nothing_slow(model):
    code = (
        "import sys; from ocsvm_cli.cli.main import main; status = main(sys.argv[1:]);"
        "slow = {'pandas', 'sklearn', 'joblib', 'matplotlib'};"
        "sys.exit(status or ', '.join(slow & set(sys.modules)) or 0)"
    )
    for line in (["predict", DAY, "-m", model, "--explain"], ["rank", DAY, "--format", "jsonl"]):
        run = subprocess.run([sys.executable, "-c", code, *line], capture_output=True, text=True)
        assert run.returncode == 0, run.stderr
