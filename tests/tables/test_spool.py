"""The columns that a reader keeps for later passes."""

import tempfile
import threading

from ivbandit.tables import ReadOptions
from ivbandit.tables._columns import Wanted
from ivbandit.tables._reader import Reader


def test_no_thread_of_arrow_reads_what_python_holds(tmp_path, monkeypatch):
    """Such a thread aborts the process if it is still at work when the interpreter exits."""
    threads, read = set(), tempfile.SpooledTemporaryFile.read

    def watched(file, *size):
        threads.add(threading.get_ident())
        return read(file, *size)

    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "read", watched)
    (tmp_path / "log.csv").write_text("x,y\n1,a\n2,b\n")
    reader = Reader(tmp_path / "log.csv", [Wanted("x", "numbers")], ReadOptions())
    assert [batch["x"].to_pylist() for batch in (*reader, *reader)] == [[1, 2], [1, 2]]
    assert threads == {threading.get_ident()}
