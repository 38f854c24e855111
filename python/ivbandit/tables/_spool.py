"""Typed batches, kept so that a table is parsed only once."""

import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator

import pyarrow as pa

_MOST_HELD_BYTES = 1 << 25  # More than this goes to a temporary file.


class Spool:
    """Arrow's file reader would use threads of its own, and one that frees Python's memory while
    the interpreter exits aborts the process. So each batch is a message, which the caller reads.
    """

    def __init__(self, batches: Iterable[pa.RecordBatch]) -> None:
        self._file = tempfile.SpooledTemporaryFile(_MOST_HELD_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._seeking = threading.Lock()
        self._messages: list[tuple[int, int, pa.Schema]] = []  # Each one's start, size and schema.
        self.cells = 0
        for batch in batches:
            start = self._file.tell()
            self._messages.append((start, self._file.write(batch.serialize()), batch.schema))
            self.cells += len(batch) * batch.num_columns

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        for start, size, schema in self._messages:
            with self._seeking:
                self._file.seek(start)
                message = self._file.read(size)
            yield pa.ipc.read_record_batch(pa.py_buffer(message), schema)
