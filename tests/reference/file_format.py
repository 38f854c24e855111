"""Reads and writes format version 3 in plain Python, as docs/file-format.md describes it."""

import io
import struct
import zlib

import numpy as np

INTEGER, REAL, TEXT, INTEGERS, REALS, MATRIX, LIST, RECORD, RUNS = range(9)


def read(data):
    """{name: (version, fields)} for each section."""
    file = io.BytesIO(data[32:])

    def numbers(kind, count):
        return np.frombuffer(file.read(8 * count), kind)

    def word():
        return int(numbers("<i8", 1)[0])

    def text():
        return file.read(word()).decode()

    def matrix():
        shape = word(), word()
        return numbers("<f8", shape[0] * shape[1]).reshape(shape)

    def runs():
        result, at = np.zeros((word(), word())), 0
        while at < result.size:
            at += word()
            entries = numbers("<f8", word())
            result.flat[at : at + len(entries)] = entries
            at += len(entries)
        return result

    def value():
        return {
            INTEGER: word,
            REAL: lambda: float(numbers("<f8", 1)[0]),
            TEXT: text,
            INTEGERS: lambda: numbers("<i8", word()),
            REALS: lambda: numbers("<f8", word()),
            MATRIX: matrix,
            RUNS: runs,
            LIST: lambda: [value() for _ in range(word())],
            RECORD: lambda: {text(): value() for _ in range(word())},
        }[word()]()

    return {text(): (word(), value()) for _ in range(word())}


def write(sections):
    def words(*numbers):
        return struct.pack(f"<{len(numbers)}q", *numbers)

    def text(item):
        return words(len(item.encode())) + item.encode()

    def runs(matrix):
        entries = matrix.ravel()
        edges = np.flatnonzero(np.diff(np.r_[False, entries.view("<i8") != 0, False])).tolist()
        if not edges or edges[-1] < entries.size:
            edges += [entries.size] * 2
        return b"".join(
            words(first - end, last - first) + entries[first:last].tobytes()
            for end, first, last in zip([0, *edges[1::2]], edges[::2], edges[1::2], strict=False)
        )

    def value(item):
        match item:
            case int():
                return words(INTEGER, item)
            case float():
                return words(REAL) + struct.pack("<d", item)
            case str():
                return words(TEXT) + text(item)
            case list():
                return words(LIST, len(item)) + b"".join(map(value, item))
            case dict():
                fields = (text(name) + value(field) for name, field in item.items())
                return words(RECORD, len(item)) + b"".join(fields)
        if item.ndim == 2 and len(short := runs(item)) < item.nbytes:
            return words(RUNS, *item.shape) + short
        kind = MATRIX if item.ndim == 2 else REALS if item.dtype.kind == "f" else INTEGERS
        return words(kind, *item.shape) + item.tobytes()

    payload = words(len(sections)) + b"".join(
        text(name) + words(version) + value(fields) for name, (version, fields) in sections.items()
    )
    return b"IVBANDIT" + words(3, len(payload), zlib.crc32(payload)) + payload
