"""dbt's artifacts of one target, as another would have written them."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from interchange.bundle import DBT_ARTIFACTS, Bundle, File
from sql_analysis import quote_table
from sql_analysis.catalog import TableName

_PART = r"""(?:"[^"\n]+"|`[^`\n]+`|\w+)"""
_RELATION = re.compile(rf"(?<![\w.]){_PART}(?:\.{_PART}){{1,2}}")


def retargeted(bundle: Bundle, names: Mapping[TableName, TableName], dialect: str) -> Bundle:
    """Return the files with these tables in their other databases and schemas."""
    folded = {_folded(*old): new for old, new in names.items()}
    folded |= {_folded("", old.schema, old.name): new for old, new in names.items()}

    def in_sql(found: re.Match[str]) -> str:
        parts = [part.strip('"`') for part in re.findall(_PART, found[0])]
        new = folded.get(_folded(*["", *parts][-3:]))
        return quote_table(new, dialect) if new else found[0]

    def moved(item: dict[str, Any]) -> dict[str, Any]:
        schema = "schema_name" if "schema_name" in item else "schema"
        name = item.get("alias") or item.get("identifier") or item.get("name")
        if new := folded.get(_folded(item.get("database"), item.get(schema), name)):
            item |= {"database": new.database, schema: new.schema}
        if isinstance(sql := item.get("compiled_code"), str):
            item["compiled_code"] = _RELATION.sub(in_sql, sql)
        return item

    def rewritten(file: File) -> File:
        return replace(file, data=json.dumps(json.loads(file.data, object_hook=moved)).encode())

    return replace(bundle, files=tuple(rewritten(f) if f.name in DBT_ARTIFACTS else f for f in bundle.files))


def _folded(*parts: object) -> tuple[str, ...]:
    return tuple(str(part or "").casefold() for part in parts)
