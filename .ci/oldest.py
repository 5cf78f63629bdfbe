"""Print a pip constraint for the oldest release of each dependency that pyproject.toml allows."""

import tomllib
from itertools import chain
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
extras = (project["optional-dependencies"][name] for name in ("plot", "dask", "xlsx"))
for requirement in chain(project["dependencies"], *extras):
    name, oldest = requirement.split(">=")
    print(f"{name.split('[')[0]}=={oldest}")
