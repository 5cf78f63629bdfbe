"""The manual's examples run, and print what it says they print."""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.conftest import ENVIRONMENT, PROGRAM, ROOT, SAMPLES

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|console|cron|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
NUMBER = re.compile(r"-?\d[\d,]*\.\d+(?:e-?\d+)?|\b\d{1,3}(?:,\d{3})+\b|(?<= )\d+(?=\s)")


def shell_in_a_clone(home):
    """A function that runs a script in ~/ocsvm, which has the samples and an installed `ocsvm`."""
    clone = home / "ocsvm"
    shutil.copytree(SAMPLES, clone / "sample_data")
    program = clone / ".venv" / "bin" / "ocsvm"
    program.parent.mkdir(parents=True)
    program.write_text(f'#!/bin/sh\nexec {shlex.join(PROGRAM)} "$@"\n')
    program.chmod(0o755)
    path = f"{program.parent}{os.pathsep}{os.environ['PATH']}"

    def shell(script):
        environment = ENVIRONMENT | {"HOME": str(home), "PATH": path, "COLUMNS": "100"}
        run = subprocess.run(
            ["sh", "-c", script],
            cwd=clone,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        assert run.returncode == 0, run.stdout
        return run.stdout

    return shell


def words_and_figures(text):
    """Figures may differ in their last digit from one processor to another."""
    return NUMBER.sub("#", text).replace("─", "").split(), [
        float(n.replace(",", "")) for n in NUMBER.findall(text)
    ]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_examples(page, tmp_path):
    shell = shell_in_a_clone(tmp_path)
    for kind, block in BLOCK.findall(page.read_text("utf-8")):
        if kind == "sh":
            shell("set -e\n" + block)
        elif kind == "python":
            shell(shlex.join([sys.executable, "-c", block]))
        elif kind == "cron":
            assert "%" not in block  # cron would take it for a line end
            mail = "".join(shell(line.split(None, 5)[5]) for line in block.splitlines())
            assert re.search("latency_ms (912|190)", mail) and "error" not in mail.replace(
                "error_pct", ""
            )
        else:
            for example in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
                command, shown = example.split("\n", 1)
                words, figures = words_and_figures(shown)
                assert words_and_figures(shell(command)) == (
                    words,
                    pytest.approx(figures, rel=0.02),
                )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_command_reference_is_current():
    reference = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))["reference"]()
    assert reference == (ROOT / "docs" / "commands.md").read_text("utf-8")
