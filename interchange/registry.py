"""The registry of import formats, which hands each file to the first format that recognises it."""

import pkgutil
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import PurePosixPath
from typing import Any

from common.errors import InvalidError
from interchange.bundle import OTHER_SPREADSHEETS, Bundle, File
from interchange.documents import load_document
from interchange.reading import ImportTarget, Reading, Skip


class UnreadFiles:
    """The files that no format has taken yet."""

    def __init__(self, bundle: Bundle, encoding: str | None) -> None:
        self.bundle = bundle
        self._encoding = encoding
        self._taken: set[PurePosixPath] = set()
        self._set_aside: set[PurePosixPath] = set()
        self._refusals: dict[PurePosixPath, str] = {}
        self._documents: dict[PurePosixPath, Any] = {}

    def ending_in(self, suffixes: Collection[str]) -> list[File]:
        """Without the empty ones."""
        left = (file for file in self._left() if file.path not in self._set_aside)
        return [file for file in left if file.suffix in suffixes and file.data.strip()]

    def document(self, file: File) -> Any:
        """Its YAML or JSON, parsed once for all formats."""
        if file.path not in self._documents:
            self._documents[file.path] = load_document(file, self._encoding)
        return self._documents[file.path]

    def take(self, files: Iterable[File]) -> list[File]:
        files = list(files)
        self._taken.update(file.path for file in files)
        return files

    def refuse(self, file: File, reason: str) -> None:
        """The reason is reported unless a later format takes the file."""
        self._refusals[file.path] = reason

    def set_aside(self, file: File, reason: str) -> None:
        """Report a file that is recognised and cannot be read, and keep other formats from misreading it."""
        self.refuse(file, reason)
        self._documents[file.path] = None
        self._set_aside.add(file.path)

    def skips(self) -> list[Skip]:
        return [Skip(str(file), self._refusals.get(file.path) or _why_unread(file)) for file in self._left()]

    def _left(self) -> list[File]:
        return [file for file in self.bundle.files if file.path not in self._taken]


def _why_unread(file: File) -> str:
    if not file.data.strip():
        return "it is empty"
    if file.suffix == ".zip":
        return "a ZIP archive is read only when it is sent alone. Import it by itself, or unpack it"
    if file.suffix in OTHER_SPREADSHEETS:
        return f"a {file.suffix} spreadsheet cannot be read. Save it as .xlsx or .csv"
    return f"only these files can be imported: {', '.join(sorted(known_suffixes()))} and .zip"


FormatReader = Callable[[UnreadFiles, ImportTarget], Iterable[Reading]]


@dataclass(frozen=True)
class ImportFormat:
    read: FormatReader
    suffixes: frozenset[str]
    order: int


_formats: list[ImportFormat] = []


def import_format(suffixes: Iterable[str], *, order: int = 50) -> Callable[[FormatReader], FormatReader]:
    """Registers a reader. A low `order` reads early, as one that supplies catalogs for the others must."""

    def register(read: FormatReader) -> FormatReader:
        _formats.append(ImportFormat(read, frozenset(suffixes), order))
        return read

    return register


def known_suffixes() -> frozenset[str]:
    return frozenset(suffix for each in _all_formats() for suffix in each.suffixes)


def read(bundle: Bundle, target: ImportTarget) -> Iterator[Reading]:
    """Add each reading's sources to the target before taking the next, which may be about them."""
    files = UnreadFiles(bundle, target.options.encoding)
    for each in _all_formats():
        yield from each.read(files, target)
    skips = files.skips()
    if len(skips) == len(bundle.files):
        causes = "\n".join(f"{skip.where}: {skip.reason}." for skip in skips[:5])
        raise InvalidError(causes or f"{bundle.name} holds no file in a format that can be imported.")
    if skips:
        yield Reading("", "", skips=skips)


def _all_formats() -> list[ImportFormat]:
    _load_formats()
    return sorted(_formats, key=lambda each: each.order)


@cache
def _load_formats() -> None:
    package = import_module("interchange.formats")
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        import_module(module.name)
