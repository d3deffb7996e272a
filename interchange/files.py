"""Gathers the files of an import from a path, an upload or a ZIP archive."""

import io
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import IO

from common.errors import InvalidError, TooLargeError
from interchange.bundle import (
    BROKEN_ARCHIVE,
    DBT_ARTIFACTS,
    MAX_BYTES,
    MAX_FILES,
    MEGABYTE,
    OTHER_SPREADSHEETS,
    PROGRAMS,
    Bundle,
    File,
)
from interchange.commits import commit_of
from interchange.registry import known_suffixes

_TOOL_FOLDERS = frozenset(
    {"__MACOSX", "node_modules", "venv", "dbt_packages", "dbt_modules", "dbt_internal_packages"}
)


def read_path(path: Path) -> Bundle:
    path = path.resolve()
    return replace(_bundle_at(path), commit=commit_of(path))


def _bundle_at(path: Path) -> Bundle:
    if path.is_dir():
        found = [item for item in path.rglob("*") if _is_wanted(PurePosixPath(item.relative_to(path)))]
        return Bundle(_printable(path.name), _read_all(path, found))
    if path.name.lower() == DBT_ARTIFACTS[0]:
        beside = [path, *(path.with_name(name) for name in DBT_ARTIFACTS[1:])]
        return Bundle(_printable(path.parent.name), _read_all(path.parent, beside))
    with path.open("rb") as stream:
        return read_uploads([(path.name, stream)])


def read_uploads(uploads: Iterable[tuple[str, IO[bytes]]]) -> Bundle:
    files: list[File] = []
    room = MAX_BYTES
    for name, stream in uploads:
        data = stream.read(room + 1)
        room -= len(data)
        _check_size(len(files) + 1, MAX_BYTES - room)
        files.append(File(PurePosixPath(_printable(name)), data))
    if not files:
        raise InvalidError("Choose a file to import.")
    if len(files) > 1:
        # Named after all of them, so that one set of files does not retire what another brought.
        names = sorted(str(file) for file in files)
        return _as_folder(f"{PurePosixPath(names[0]).stem}-{zlib.crc32(str(names).encode()):08x}", files)
    if files[0].suffix == ".zip":
        return _as_folder(files[0].path.stem, list(_unzip(files[0])))
    return Bundle(files[0].path.stem, tuple(files))


def _read_all(folder: Path, paths: list[Path]) -> tuple[File, ...]:
    paths = sorted(path for path in paths if path.is_file())
    _check_size(len(paths), sum(path.stat().st_size for path in paths))
    return tuple(
        File(PurePosixPath(_printable(path.relative_to(folder).as_posix())), path.read_bytes())
        for path in paths
    )


def _unzip(file: File) -> Iterator[File]:
    try:
        with zipfile.ZipFile(io.BytesIO(file.data)) as archive:
            if "xl/workbook.xml" in archive.namelist():
                raise InvalidError(f"{file}: this is an Excel workbook. End its name in .xlsx.")
            members = [item for item in archive.infolist() if _is_wanted(PurePosixPath(item.filename))]
            held = [item.filename for item in archive.infolist() if not item.is_dir()]
            if held and not members:
                listed = _printable(", ".join(held[:5])) + (" and more" if held[5:] else "")
                readable = ", ".join(sorted(known_suffixes()))
                raise InvalidError(f"{file}: it holds {listed}, but only these can be imported: {readable}.")
            _check_size(len(members), sum(member.file_size for member in members))
            for member in members:
                with archive.open(member) as stream:
                    yield File(PurePosixPath(_printable(member.filename)), stream.read(member.file_size))
    except BROKEN_ARCHIVE as error:
        raise InvalidError(f"{file}: this ZIP archive cannot be read: {error}") from error


def _as_folder(name: str, files: list[File]) -> Bundle:
    files = sorted(files, key=lambda file: file.path)
    tops = {file.path.parts[0] if len(file.path.parts) > 1 else "" for file in files}
    if len(tops) == 1 and (top := tops.pop()):
        name, files = top, [replace(file, path=file.path.relative_to(top)) for file in files]
    return Bundle(name, tuple(files))


def _is_wanted(path: PurePosixPath) -> bool:
    if any(part.startswith((".", "~$")) or part in _TOOL_FOLDERS for part in path.parts):
        return False
    if "target" in path.parts[:-1]:
        return path.name in DBT_ARTIFACTS
    return path.suffix.lower() in known_suffixes() | OTHER_SPREADSHEETS | PROGRAMS or path.name == "cube.py"


def _check_size(count: int, size: int) -> None:
    if size > MAX_BYTES:
        raise TooLargeError(f"One import takes up to {MAX_BYTES // MEGABYTE} MB, unpacked.")
    if count > MAX_FILES:
        raise TooLargeError(f"One import takes up to {MAX_FILES:,} files.")


def _printable(name: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in unicodedata.normalize("NFC", name))
