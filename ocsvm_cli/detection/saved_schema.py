"""The saved form of a `Schema`, field by field, and its migrations."""

from __future__ import annotations

from typing import Any

from ocsvm_cli.features.schema import Column, Schema


def save_schema(schema: Schema) -> dict[str, Any]:
    columns = [
        {"name": c.name, "role": c.role, "why": c.why, "unit": c.unit, "choices": list(c.choices)}
        for c in schema.columns
    ]
    return {
        "columns": columns,
        "named": schema.named,
        "na": list(schema.na),
        "decimal_comma": schema.decimal_comma,
    }


def load_schema(saved: dict[str, Any]) -> Schema:
    columns = [
        Column(c["name"], c["role"], why=c["why"], unit=c["unit"], choices=tuple(c["choices"]))
        for c in saved["columns"]
    ]
    return Schema(
        columns=tuple(columns),
        named=saved["named"],
        na=tuple(saved["na"]),
        decimal_comma=saved["decimal_comma"],
    )


def schema_from_format_1(old: dict[str, Any]) -> dict[str, Any]:
    """A schema saved in format 1, as `save_schema` writes it."""
    return old | {"columns": [column | {"choices": column["levels"]} for column in old["columns"]]}
