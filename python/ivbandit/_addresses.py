"""Tells the address of a server from a path, and keeps its password out of messages."""

import re

# A `Path` made from an address has only one slash after the colon.
_ADDRESS = re.compile(
    r"\s*[a-z][\w+.-]+:(//|/.*@)|postgres(ql)?:/|(\w+=\S* +)*password *=", re.IGNORECASE
)
_PASSWORD = re.compile(r"(\w\w:/+[^:/\s]*:).*(?=@)|(password\s*=).*", re.IGNORECASE | re.DOTALL)


def is_address(place: object) -> bool:
    """Also for one that we cannot use, since an error about a missing file would repeat it."""
    return _ADDRESS.match(str(place)) is not None


def without_password(text: object) -> str:
    return _PASSWORD.sub(lambda found: f"{found[1] or found[2]}***", str(text))
