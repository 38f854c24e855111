"""Where a test's deployment is kept."""

from typing import Any, NamedTuple

import pytest

import ivbandit as ivb

in_a_file = pytest.mark.parametrize("place", ["sqlite"], indirect=True)
on_a_server = pytest.mark.parametrize("place", ["postgres"], indirect=True)


class Place(NamedTuple):
    path: Any
    name: str
    server: Any = None

    def open(self):
        return ivb.Deployment(self.path, name=self.name, sync=False)

    def content(self):
        """All that can be read there."""
        if self.server:
            return self.server.dump(self.name)
        return b"".join(file.read_bytes() for file in self.path.parent.glob(f"{self.path.name}*"))

    def in_command(self, words):
        """In place of the word live.db."""
        own = [str(self.path) if word == "live.db" else word for word in words]
        return own + ["--name", self.name] * ("live.db" in words)
