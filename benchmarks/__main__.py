import argparse
import platform
import warnings
from importlib.metadata import version
from pathlib import Path

from benchmarks import commands, detection, formats, groups, growth, planted, solver, streaming
from ocsvm_cli.threads import thread_count

SUITES = {
    "solver": solver.headline,
    "grid": solver.grid,
    "commands": commands.against_scripts,
    "formats": formats.run,
    "streaming": streaming.run,
    "growth": growth.run,
}
# These need the public data.
DETECTION = {
    "detection": detection.run,
    "rates": detection.alarm_rates,
    "planted": planted.run,
    "groups": groups.run,
}
SUITES |= DETECTION

parser = argparse.ArgumentParser("python -m benchmarks", description="Prints Markdown tables.")
parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; default: all")
parser.add_argument(
    "--data",
    type=Path,
    help="a folder of public data, laid out as docs/detection.md says; "
    "without it, made-up tables of the same shapes are timed",
)
arguments = parser.parse_args()
if unknown := set(arguments.suites) - set(SUITES):
    parser.error(f"no suite {unknown.pop()!r}")

warnings.simplefilter("ignore", FutureWarning)
libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "pyarrow", "scikit-learn"))
print(f"{thread_count()} cores, Python {platform.python_version()}, {libraries}")
for name in arguments.suites or SUITES:
    print(f"\n## {name}\n")
    if name in DETECTION and arguments.data is None:
        print("This needs the public data: give --data.")
    else:
        SUITES[name](arguments.data)
