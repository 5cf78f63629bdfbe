"""The saved form of a `Schema`, field by field, and its migrations."""

from __future__ import annotations

from typing import Any

from ocsvm_cli.features.schema import Column, Schema


def save_schema(schema: Schema) -> dict[str, Any]:
    return {
        "columns": [_save_column(column) for column in schema.columns],
        "named": schema.named,
        "na": list(schema.na),
        "delimiter": schema.delimiter,
        "sheet": schema.sheet,
    }


def load_schema(saved: dict[str, Any]) -> Schema:
    return Schema(
        columns=tuple(map(_load_column, saved["columns"])),
        named=saved["named"],
        na=tuple(saved["na"]),
        delimiter=saved["delimiter"],
        sheet=saved["sheet"],
    )


def _save_column(column: Column) -> dict[str, Any]:
    return {
        "name": column.name,
        "role": column.role,
        "why": column.why,
        "unit": column.unit,
        "choices": list(column.choices),
        "currency": column.currency,
        "decimal": column.decimal,
        "size": column.size,
    }


def _load_column(saved: dict[str, Any]) -> Column:
    return Column(
        name=saved["name"],
        role=saved["role"],
        why=saved["why"],
        unit=saved["unit"],
        choices=tuple(saved["choices"]),
        currency=saved["currency"],
        decimal=saved["decimal"],
        size=saved["size"],
    )


def schema_from_format_1(old: dict[str, Any]) -> dict[str, Any]:
    """A schema saved in format 1, as `save_schema` writes it.

    That format had one decimal mark for the whole file, and did not keep the delimiter.
    """
    added = {"currency": "", "decimal": "," if old["decimal_comma"] else ".", "size": None}
    columns = [column | added | {"choices": column["levels"]} for column in old["columns"]]
    return old | {"columns": columns, "delimiter": None, "sheet": ""}
