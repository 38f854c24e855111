"""Tells the address of a server from a path, and keeps its password out of messages."""

import re

# A `Path` made from an address has only one slash after the colon.
_ADDRESS = re.compile(
    r"\s*[a-z][\w+.-]+:(//|/.*@)|postgres(ql)?:/|(\w+=\S* +)*password *=", re.IGNORECASE
)
_PASSWORDS = re.compile(r"(?is)(password\s*=).*"), re.compile(r"(?s)(\w\w:/+[^:/\s]*:).*(?=@)")


def is_address(place: object) -> bool:
    """Also for one that we cannot use, since an error about a missing file would repeat it."""
    return _ADDRESS.match(str(place)) is not None


def without_password(text: object) -> str:
    as_option, before_host = _PASSWORDS
    return before_host.sub(r"\1***", as_option.sub(r"\1***", str(text)))
