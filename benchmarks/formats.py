"""Each input format on 200,000 rows beside pandas' reading of it, and then each command."""

import bz2
import gzip
import lzma
import os
import subprocess
import time
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.measure import OCSVM, best_time, heading, process, row
from benchmarks.tables import as_arrow, made_up, write_csv
from ocsvm_cli import Detector

ROWS = 200_000
_RUNS = 3


def run(_: Path | None) -> None:
    _inputs()
    print()
    _commands()


def _commands() -> None:
    """Each command, output format and entry point on rows of 10 numbers, by the clock."""
    table = made_up(ROWS, 10).round(4)
    frame = as_arrow(table).to_pandas()
    with TemporaryDirectory() as name:
        folder = Path(name)
        model = folder / "model.joblib"
        write_csv(table, folder / "t.csv")
        np.save(folder / "t.npy", table)
        random = np.random.default_rng(0)
        frame.mask(random.random(table.shape) < 0.02).assign(
            time=pd.date_range("2026-01-01", periods=len(table), freq="s"),
            host=np.char.add("web-", random.integers(30, size=len(table)).astype(str)),
        ).to_csv(folder / "mixed.csv", index=False, quoting=2)
        write_csv(made_up(10_000, 500).round(4), folder / "wide.csv")
        heading("command", "s", "peak MB")
        for line in (
            "fit t.csv -m MODEL",
            "score t.csv -m MODEL",
            "score t.npy -m MODEL",
            "score t.csv -m MODEL --format jsonl",
            "predict t.csv -m MODEL --explain",
            "predict t.csv -m MODEL --explain --only-anomalies",
            "rank t.csv -m MODEL",
            "rank t.csv",
            "rank t.csv -n 0",
            "rank mixed.csv",
            "rank wide.csv",
            "sweep t.csv --nu 0.01,0.05 --width 5,10",
        ):
            words = [folder / w if "." in w and w[0].isalpha() else w for w in line.split()]
            usage = process([OCSVM, *(model if w == "MODEL" else w for w in words), "-q"], runs=2)
            row(f"`{line}`", usage.seconds, round(usage.megabytes))
    detector = Detector().fit(frame)
    for title, work in (
        ("Detector().fit(frame)", lambda: Detector().fit(frame)),
        ("detector.predict(frame)", lambda: detector.predict(frame)),
        ("detector.predict(frame[:1])", lambda: detector.predict(frame[:1])),
        ("Detector().rank(frame)", lambda: Detector().rank(frame)),
    ):
        row(f"`{title}`", best_time(work), "")


def _inputs() -> None:
    """The aim: no slower than pandas' reading of the file plus our own run on the CSV."""
    frame = _table()
    with TemporaryDirectory() as name:
        folder = Path(name)
        files, model = _saved(frame, folder), folder / "model.joblib"
        subprocess.run([OCSVM, "fit", folder / "t.csv", "-m", model, "-q"], check=True)

        def ours(file: str) -> float:
            command = [OCSVM, "predict", folder / file, "-m", model, "--only-anomalies", "-q"]
            return _cpu_seconds(partial(subprocess.run, command, capture_output=True, check=True))

        first = ours("t.csv")
        times = {
            file: (ours(file), _cpu_seconds(partial(read, folder / file)))
            for file, read in files.items()
        }
        plain = min(first, ours("t.csv"))  # a slow spell here would flatter every other format
        heading("file", "`predict`, CPU s", "pandas' read", "that plus CSV's", "met")
        row("t.csv", plain, _cpu_seconds(partial(pd.read_csv, folder / "t.csv")), "", "")
        for file, (mine, theirs) in times.items():
            row(file, mine, theirs, theirs + plain, "yes" if mine <= theirs + plain else "no")


def _table() -> pd.DataFrame:
    """A time, a category and eight numbers, of which 1% are missing."""
    random, numbers = np.random.default_rng(0), made_up(ROWS, 8).round(4)
    frame = pd.DataFrame(numbers).add_prefix("x").mask(random.random(numbers.shape) < 0.01)
    frame.insert(0, "host", np.char.add("web-", random.integers(30, size=ROWS).astype(str)))
    frame.insert(0, "time", pd.date_range("2026-01-01", periods=ROWS, freq="s").astype(str))
    return frame


def _saved(frame: pd.DataFrame, folder: Path) -> dict[str, Callable[[Path], object]]:
    """Writes the files, and returns pandas' reader for each."""
    text = frame.to_csv(index=False).encode()
    for file, data in {
        "t.csv": text,
        "t.csv.gz": gzip.compress(text, 6),
        "t.csv.bz2": bz2.compress(text),
        "t.csv.xz": lzma.compress(text, preset=1),
        "t.csv.zst": pa.compress(text, "zstd", asbytes=True),
        "aligned.txt": frame.to_string(index=False).encode(),
    }.items():
        (folder / file).write_bytes(data)
    with zipfile.ZipFile(folder / "t.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("t.csv", text)
    frame.to_csv(folder / "comma.csv", sep=";", decimal=",", index=False)
    frame.to_json(folder / "t.jsonl", orient="records", lines=True)
    frame.to_json(folder / "t.json", orient="records", indent=2)
    frame.to_parquet(folder / "t.parquet")
    frame.to_parquet(folder / "folder", partition_cols=["host"])
    frame.to_feather(folder / "t.feather")
    frame.to_excel(folder / "t.xlsx", index=False, engine="xlsxwriter")
    _write_ods(frame, folder / "t.ods")
    workbook = partial(pd.read_excel, engine="calamine")  # the quickest of pandas' engines
    return dict.fromkeys(("t.csv.gz", "t.csv.bz2", "t.csv.xz", "t.zip"), pd.read_csv) | {
        "t.csv.zst": lambda path: pd.read_csv(pa.input_stream(path)),
        "comma.csv": partial(pd.read_csv, sep=";", decimal=","),
        "aligned.txt": partial(pd.read_csv, sep=r"\s+"),
        "t.jsonl": partial(pd.read_json, lines=True),
        "t.json": pd.read_json,
        "t.parquet": pd.read_parquet,
        "folder": pd.read_parquet,
        "t.feather": pd.read_feather,
        "t.xlsx": workbook,
        "t.ods": workbook,
    }


def _write_ods(frame: pd.DataFrame, path: Path) -> None:
    """pandas writes a sheet of one row, and the rest is put in as text: it would take minutes."""

    def cell(value: object) -> str:
        if isinstance(value, str):
            facts = f'office:value-type="string" office:string-value="{value}"'
        else:
            facts = "" if pd.isna(value) else f'office:value-type="float" office:value="{value}"'
        return f"<table:table-cell {facts}/>"

    rows = "".join(
        f"<table:table-row>{''.join(map(cell, values))}</table:table-row>"
        for values in frame.itertuples(index=False)
    )
    frame[:0].to_excel(path, index=False, engine="odf")
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    end = b"</table:table>"
    parts["content.xml"] = parts["content.xml"].replace(end, rows.encode() + end)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)


def _cpu_seconds(work: Callable[[], object]) -> float:
    """The least of a few runs, on all threads and in child processes too."""

    def used() -> float:
        return time.process_time() + os.times().children_user + os.times().children_system

    times = []
    for _ in range(_RUNS):
        began = used()
        work()
        times.append(used() - began)
    return min(times)
