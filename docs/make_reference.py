"""Write commands.md from the texts that `--help` shows: python docs/make_reference.py"""

import inspect
from pathlib import Path

from ocsvm_cli.cli.app import build


def reference() -> str:
    lines = ["# Commands", "", "Made from `--help` by `make_reference.py`."]
    root = build()
    for name, command in {"": root, **root.commands}.items():
        about, rest = inspect.cleandoc(command.help).split("Examples:\n")
        examples, _, after = rest.partition("\n\n")
        lines += ["", f"## ocsvm {name}".strip(), "", f"{about}{after}".strip(), "", "```bash"]
        lines += [
            *map(str.strip, examples.splitlines()),
            "```",
            "",
            "| option | meaning |",
            "|---|---|",
        ]
        for option in command.params:
            flags = (
                option.opts + option.secondary_opts if option.param_type_name == "option" else []
            )
            usage = f"{', '.join(flags)} {option.metavar or ''}".strip()
            lines.append(f"| `{usage}` | {option.help}{' Required.' * option.required} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("commands.md").write_text(reference(), encoding="utf-8")
