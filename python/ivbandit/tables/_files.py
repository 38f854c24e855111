"""Finds what a file is by its first bytes, and opens it."""

import codecs
import contextlib
import lzma
import os
import re
import shutil
import sys
import tempfile
import weakref
import zipfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from ivbandit._addresses import without_password
from ivbandit._saving import is_database
from ivbandit.tables import _columnar, _delimited, _frames, _json, _statistical, _vowpal, _workbook
from ivbandit.tables._options import ReadOptions
from ivbandit.tables._source import Source, require_small
from ivbandit.tables._text_file import TextFile

_HEAD_BYTES = 1 << 22
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_COMPRESSIONS = {
    rb"\x1f\x8b": "gzip",
    rb"BZh[1-9]1AY": "bz2",
    rb"\x28\xb5\x2f\xfd": "zstd",
    rb"\x04\x22\x4d\x18": "lz4",
}
# With the function of pyreadstat that reads it.
_STATISTICAL = {
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00": ("a Stata file", "read_dta"),
    rb"\$FL[23]": ("an SPSS file", "read_sav"),
    rb"\x00{12}\xc2\xea\x81\x60": ("a SAS file", "read_sas7bdat"),
    rb"HEADER RECORD\*{7}LIB": ("a SAS transport file", "read_xport"),
}
_OTHERS = {
    rb"\xd0\xcf\x11\xe0": "an old or locked Excel file; save it as .xlsx or CSV",
    rb"RD[ABX][23]\n|X\n\x00\x00\x00": "an R data file; save it with write.csv",
    rb"\x80[\x02-\x05]": "a Python pickle, which is not safe to open; save it as Parquet",
    rb"\x93NUMPY": "a NumPy array, which has no names for its columns",
    rb"FEA1": "a Feather file of version 1; save it with the package arrow",
    rb"\x89HDF": "an HDF5 file; save it as Parquet",
    rb"(\xef\xbb\xbf)?\s*<(?i:\?xml|!doctype|html|table)": "an HTML or XML page; save it as CSV",
}


class _Copy(os.PathLike[str]):
    """A stream's bytes in a temporary file, which lasts as long as this does."""

    def __init__(self, stream: IO[bytes], name: str) -> None:
        folder = tempfile.mkdtemp()
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self._path, self._name = os.path.join(folder, "table"), name
        with open(self._path, "wb") as file:
            shutil.copyfileobj(stream, file)

    def __fspath__(self) -> str:
        return self._path

    def __str__(self) -> str:
        return self._name


def is_path(log: Any) -> bool:
    return isinstance(log, str | os.PathLike)


def rereadable(log: Any) -> Any:
    """The same log, but a copy of a pipe, or of standard input, which is called "-"."""
    if is_path(log) and str(log) == "-":
        return _Copy(sys.stdin.buffer, "standard input")
    if is_path(log) and Path(log).is_fifo():
        with open(log, "rb") as pipe:
            return _Copy(pipe, str(log))
    return log


@contextlib.contextmanager
def blamed_on(log: Any) -> Iterator[None]:
    """Whatever a library makes of a damaged file becomes one line that names the file."""
    try:
        yield
    except Exception as error:
        if not is_path(log) or isinstance(error, MemoryError) or getattr(error, "filename", None):
            raise
        reason = "".join(str(error).splitlines()[:1])[:300] or type(error).__name__
        if isinstance(error, UnicodeError):
            reason = (
                "its later text is in another encoding than its start; name one with --encoding"
            )
        elif type(error) is not ValueError:
            reason = f"it is damaged or cut short ({reason})"
        raise ValueError(f"{without_password(log)}: {reason}") from None


def open_file(log: Any, wanted: Sequence[str], options: ReadOptions) -> Source:
    """`wanted` names some columns, by which a header is found below any title."""
    log = rereadable(log)
    path = Path(log)
    if path.is_dir():
        return _columnar.open_dataset(path, "parquet")
    if is_database(path):
        raise ValueError("it is a database; for a deployment, pass Deployment(path).log()")
    opened, packed = _unpacking(path)
    with opened() as stream:
        head = stream.read(_HEAD_BYTES)
    for magic, kind in _OTHERS.items():
        if re.match(magic, head):
            raise ValueError(f"it is {kind}")
    if (binary := _binary_format(head, wanted, options)) is None:
        source = _open_text(opened, head, wanted, options, path.suffixes)
    else:
        if packed:
            with opened() as stream:
                log = _Copy(stream, str(log))
        source = binary(Path(log))
    weakref.finalize(source, str, log)  # A copy must last as long as its source.
    return source


def _unpacking(path: Path) -> tuple[Callable[[], pa.NativeFile], bool]:
    """What opens the file's content, and whether that is compressed."""
    with path.open("rb") as file:
        start = file.read(8)
    if start.startswith(b"\xfd7zXZ"):
        return lambda: pa.PythonFile(lzma.open(path), "r"), True
    if start.startswith(b"PK\x03\x04") and (member := _lone_member(path)):
        return lambda: pa.PythonFile(zipfile.ZipFile(path).open(member), "r"), True
    codec = next((name for magic, name in _COMPRESSIONS.items() if re.match(magic, start)), None)
    return partial(pa.input_stream, path, compression=codec), codec is not None


def _lone_member(path: Path) -> str | None:
    """The one file of an archive, or None for a workbook."""
    with zipfile.ZipFile(path) as archive:
        members = [each for each in archive.infolist() if not each.is_dir()]
    names = [each.filename for each in members if not each.filename.startswith("__MACOSX/")]
    if "xl/workbook.xml" in names:
        require_small(sum(each.file_size for each in members), "a workbook")
        return None
    if "content.xml" in names or "[Content_Types].xml" in names:
        raise ValueError("it is an office document, but no .xlsx workbook; save it as .xlsx or CSV")
    if len(names) != 1:
        raise ValueError(f"it is a zip archive of {len(names)} files; unpack the one to read")
    return names[0]


def _binary_format(
    head: bytes, wanted: Sequence[str], options: ReadOptions
) -> Callable[[Path], Source] | None:
    if head.startswith(b"PAR1"):
        return _columnar.open_parquet
    if head.startswith(b"ARROW1"):
        return partial(_columnar.open_dataset, kind="feather")
    if head.startswith(b"\xff\xff\xff\xff"):
        return _open_arrow_stream
    if head.startswith(b"PK\x03\x04"):
        return partial(_workbook.open_file, wanted=wanted, sheet=options.sheet)
    for magic, (kind, reader) in _STATISTICAL.items():
        if re.match(magic, head):
            return partial(
                _statistical.open_file, kind=kind, reader=reader, encoding=options.encoding
            )
    return None


def _open_arrow_stream(path: Path) -> Source:
    require_small(path.stat().st_size, "an Arrow stream")
    return _frames.open_frame(pa.ipc.open_stream(path.read_bytes()))


def _open_text(
    opened: Callable[[], pa.NativeFile],
    head: bytes,
    wanted: Sequence[str],
    options: ReadOptions,
    suffixes: Sequence[str],
) -> Source:
    import chardet

    found = chardet.detect(head, include_encodings=_ENCODINGS, max_bytes=_HEAD_BYTES)
    if (encoding := options.encoding or found["encoding"]) is None:
        raise ValueError(f"it is a binary file of the type {found['mime_type']}, and no table")
    try:
        codecs.lookup(encoding)
    except LookupError:
        raise ValueError(f"unknown encoding {encoding!r}") from None
    text = TextFile(opened, head, encoding)
    start = text.head[:1000].lstrip()
    if not text.head.strip():
        raise ValueError("it is empty")
    if re.match(r"\[\s*\{", start):
        return _json.open_array(text, wanted)
    if re.match(r'\{|.*\n\{".*\}\s*\n', start):  # After a stray first line, the error names it.
        lines = _vowpal.open_dsjson if _vowpal.is_dsjson(text.head) else _json.open_lines
        return lines(text, wanted)
    if ".vw" in suffixes or _vowpal.is_text(text.head):
        return _vowpal.open_text(text, wanted)
    return _delimited.open_file(text, wanted, options.decimal)
