"""A text file as UTF-8, in blocks of whole lines that several threads can parse."""

import codecs
from collections.abc import Callable, Iterator
from typing import TypeVar

import pyarrow as pa

from ivbandit import _ahead

_Parsed = TypeVar("_Parsed")

MOST_LINE_BYTES = 1 << 26
_FIRST_BLOCK_BYTES = 1 << 17  # It is parsed with more care, and more slowly.
_BLOCK_BYTES = 1 << 22


class TextFile:
    """head: the start of the text, whose last line may be cut short."""

    def __init__(self, opened: Callable[[], pa.NativeFile], head: bytes, encoding: str) -> None:
        self._opened, self._encoding = opened, codecs.lookup(encoding).name
        self.head = head.decode(encoding, errors="replace").lstrip("\ufeff")

    def blocks(self) -> Iterator[bytes]:
        """Each ends with a line feed."""
        returns_only = "\n" not in self.head and "\r" in self.head
        with pa.transcoding_input_stream(self._opened(), self._encoding, "utf-8") as stream:
            rest, more = b"", stream.read(_FIRST_BLOCK_BYTES).removeprefix(codecs.BOM_UTF8)
            while more:
                more = more.replace(b"\r", b"\n") if returns_only else more
                if end := more.rfind(b"\n") + 1:
                    yield rest + memoryview(more)[:end]
                    rest = b""
                if len(rest := rest + more[end:]) > MOST_LINE_BYTES:
                    raise ValueError(f"a line is over the limit of {MOST_LINE_BYTES >> 20} MiB")
                more = stream.read(_BLOCK_BYTES)
        if rest:
            yield rest + b"\n"

    def parsed(self, parse: Callable[[bytes], _Parsed]) -> Iterator[tuple[bytes, _Parsed | None]]:
        """Each block, and for all but the first what `parse` made of it."""
        blocks = self.blocks()
        yield next(blocks, b""), None
        yield from _ahead.mapped(lambda block: (block, parse(block)), blocks)

    def lines(self) -> Iterator[tuple[int, str]]:
        """With their numbers."""
        yield from enumerate((line for block in self.blocks() for line in lines_of(block)), 1)


def arrow_copy(block: bytes) -> pa.Buffer:
    """For a parser, whose threads may outlive the interpreter and then cannot free its memory."""
    copy = pa.BufferOutputStream()
    copy.write(block)
    return copy.getvalue()


def lines_of(block: bytes) -> list[str]:
    return block.decode().split("\n")[:-1]
