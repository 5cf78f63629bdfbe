"""The ways in which people save a table. Each takes a DataFrame and gives bytes."""

import bz2
import csv
import gzip
import io
import json
import lzma
import zipfile

import pandas as pd
import pyarrow as pa


def as_csv(frame, **options):
    return frame.to_csv(index=False, **options).encode()


def as_json(frame, orient="records", **options):
    return frame.to_json(orient=orient, **options).encode()


def sparse_lines(frame):
    """JSON lines without the keys of missing values, and with the other keys in changing order."""
    rows = [[pair for pair in row.items() if pair[1] is not None] for row in _records(frame)]
    return "".join(
        json.dumps(dict(row[:: (-1) ** n]), ensure_ascii=False) + "\r\n"
        for n, row in enumerate(rows)
    ).encode()


def _records(frame):
    return json.loads(as_json(frame))


def workbook(sheets, engine="xlsxwriter", **options):
    with pd.ExcelWriter(data := io.BytesIO(), engine=engine) as book:
        for name, frame in sheets.items():
            frame.to_excel(book, sheet_name=name, index=False, **options)
    return data.getvalue()


def titled_workbook(frame):
    with pd.ExcelWriter(data := io.BytesIO(), engine="xlsxwriter") as book:
        frame.to_excel(book, sheet_name="Data", index=False, startrow=5, startcol=2)
        book.sheets["Data"].merge_range(1, 2, 1, 4, "Report for March")
        book.sheets["Data"].write_row(2, 2, ["Rows", len(frame)])
    return data.getvalue()


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def arrow(frame, new=pa.ipc.new_file):
    rows = pa.Table.from_pandas(frame, preserve_index=False)
    with new(data := io.BytesIO(), rows.schema) as writer:
        writer.write_table(rows, max_chunksize=17)
    return data.getvalue()


def with_units(frame):
    units = ";".join("[kg]" if frame[name].dtype.kind in "fi" else "" for name in frame)
    return as_csv(frame, sep=";").replace(b"\n", f"\n{units}\n".encode(), 1)


def aligned(frame, justify=str.ljust):
    rows = [list(frame), *([*map(str, row)] for row in frame.to_numpy(object, na_value=""))]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    return "".join("  ".join(map(justify, row, widths)) + "\n" for row in rows).encode()


TEXT = {
    "csv": as_csv,
    "quoted crlf": lambda f: as_csv(f, quoting=csv.QUOTE_ALL, lineterminator="\r\n"),
    "bom and cr": lambda f: b"\xef\xbb\xbf" + as_csv(f, lineterminator="\r"),
    "european": lambda f: as_csv(f, sep=";", decimal=","),
    "tabs with decimal commas": lambda f: as_csv(f, sep="\t", decimal=","),
    "pipes": lambda f: as_csv(f, sep="|"),
    "titled": lambda f: b"Report, March\nRows,5\n\n" + as_csv(f),
    "units": with_units,
    "joined": lambda f: with_units(f[:9]) + with_units(f[9:]),
    "aligned left": aligned,
    "aligned right": lambda f: aligned(f, str.rjust),
    "json lines": lambda f: as_json(f, lines=True),
    "sparse json lines": sparse_lines,
    "json array": as_json,
    "indented json": lambda f: as_json(f, indent=2, force_ascii=False),
    "json by column": lambda f: as_json(f, "columns"),
    "json by row": lambda f: as_json(f, "index"),
    "json split": lambda f: as_json(f, "split", indent=1),
    "json with a schema": lambda f: as_json(f, "table", index=False),
    "json from a service": lambda f: json.dumps(
        {"ok": 1, "result": {"rows": _records(f)}}
    ).encode(),
    "json of lists": lambda f: json.dumps({k: [r[k] for r in _records(f)] for k in f}).encode(),
}
BINARY = {
    "gzip": lambda f: gzip.compress(as_csv(f)),
    "bzip2": lambda f: bz2.compress(as_csv(f)),
    "xz": lambda f: lzma.compress(as_json(f, lines=True), preset=0),
    "zstd": lambda f: pa.compress(as_csv(f), "zstd", asbytes=True),
    "zip": lambda f: zipped({"d/t.csv": as_csv(f), "__MACOSX/d/._t.csv": "x", "README.md": "y"}),
    "parquet": lambda f: f.to_parquet(row_group_size=23),
    "gzipped parquet": lambda f: gzip.compress(f.to_parquet()),
    "feather": arrow,
    "arrow stream": lambda f: arrow(f, pa.ipc.new_stream),
    "xlsx": lambda f: workbook({"Data": f}),
    "titled xlsx": titled_workbook,
    "zipped xlsx": lambda f: zipped({"t.xlsx": workbook({"Data": f})}),
    "ods": lambda f: workbook({"Data": f}, "odf"),
}
WAYS = TEXT | BINARY
