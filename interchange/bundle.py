"""The files of one import, and its limits."""

import io
import unicodedata
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import PurePosixPath

from charset_normalizer import from_bytes

from common.errors import InvalidError

MEGABYTE = 1_000_000
MAX_BYTES = 200 * MEGABYTE
MAX_FILES = 50_000
MAX_COLUMNS = 200

DBT_ARTIFACTS = ("manifest.json", "catalog.json", "semantic_manifest.json")
# Not read, but a folder's are reported, since they are likely to hold definitions.
OTHER_SPREADSHEETS = frozenset({".xls", ".xlsb", ".xlsm", ".ods", ".numbers"})
PROGRAMS = frozenset({".js"})  # likewise, since Cube's models can be JavaScript
BROKEN_ARCHIVE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError)

# Left to choose among all encodings, the library takes short Western text for Korean.
_USUAL_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


@dataclass(frozen=True)
class File:
    path: PurePosixPath
    data: bytes

    def __str__(self) -> str:
        return str(self.path)

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @property
    def name(self) -> str:
        return self.path.name.lower()

    def text(self, encoding: str | None = None) -> str:
        """With Unix line ends and composed accents, so that saving a file elsewhere does not change it."""
        fitting = from_bytes(
            self.data, cp_isolation=[encoding] if encoding else _USUAL_ENCODINGS, threshold=0.5
        )
        decoded = max(fitting, key=lambda match: match.multi_byte_usage, default=None)  # UTF-8 is no accident
        if decoded is None:
            expected = encoding or "UTF-8, UTF-16 or Windows-1252"
            raise InvalidError(
                f"{self}: this is not {expected} text. Save it as UTF-8, or give its encoding."
            )
        text = unicodedata.normalize("NFC", io.StringIO(str(decoded), newline=None).read())
        if "\x00" in text:
            line = text.count("\n", 0, text.index("\x00")) + 1
            raise InvalidError(f"{self}, line {line}: text cannot hold a NUL character.")
        return text


@dataclass(frozen=True)
class Bundle:
    """One file, or the readable files of a folder, with paths relative to that folder."""

    name: str
    files: tuple[File, ...]
    commit: str = ""  # of the git checkout that they were read from
