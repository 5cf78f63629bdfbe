"""In the manual's crontab lines, a fault never looks like an alert."""

import os
import re
import shutil
import subprocess

import pytest

from tests.conftest import ROOT

PAGE = (ROOT / "docs" / "cron-and-pipes.md").read_text("utf-8")
LINES = [
    line.split(None, 5)[5]
    for block in re.findall(r"^```cron\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)
    for line in block.splitlines()
    if "--fail-on-anomaly" in line
]


@pytest.mark.parametrize("shell", [shell for shell in ("bash", "dash") if shutil.which(shell)])
@pytest.mark.parametrize(
    ("program", "mail"),
    [
        ("echo header > alerts.csv", ""),
        ("echo today > alerts.csv; exit 1", "today\n"),
        ("exit 1", "ocsvm failed\n"),  # as Python does if the package is not installed
        ("exit 2", "ocsvm failed\n"),
        ("kill -9 $$", "ocsvm failed\n"),
        (None, "ocsvm failed\n"),  # the folder has gone
    ],
)
def test_what_cron_would_mail(shell, program, mail, tmp_path):
    (tmp_path / "alerts.csv").write_text("yesterday\n")
    if program:
        (stand_in := tmp_path / "ocsvm" / ".venv" / "bin" / "ocsvm").parent.mkdir(parents=True)
        stand_in.write_text(f"#!/bin/sh\n{program}\n")
        stand_in.chmod(0o755)
        (tmp_path / "ocsvm" / "alerts.csv").write_text("yesterday\n")
    environment = {"HOME": str(tmp_path), "PATH": os.environ["PATH"]}
    assert LINES
    for line in LINES:
        run = subprocess.run(
            [shell, "-c", line], cwd=tmp_path, env=environment, capture_output=True
        )
        assert run.stdout.decode() == mail
