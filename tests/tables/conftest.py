import pytest

from ivbandit.tables import _text_file


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture(params=["one block", "many blocks"])
def blocks(request, monkeypatch):
    """With small blocks, Arrow parses most rows of a small file, as it does of a large one."""
    if request.param == "many blocks":
        monkeypatch.setattr(_text_file, "_FIRST_BLOCK_BYTES", 64)
        monkeypatch.setattr(_text_file, "_BLOCK_BYTES", 150)
