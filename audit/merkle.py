"""The tree over a span's digests, which proves one record without showing the others."""

from collections.abc import Iterator, Sequence
from hashlib import sha256

# A body starts with `{`, so none can pass for a node.
_NODE = b"\x01"


def root_of(digests: Sequence[bytes]) -> bytes:
    *_, top = levels_of(digests)
    return top[0]


def levels_of(digests: Sequence[bytes]) -> Iterator[Sequence[bytes]]:
    """From the leaves up. A last node with no partner moves up unchanged."""
    level = digests
    yield level
    while len(level) > 1:
        pairs = zip(level[::2], level[1::2], strict=False)
        level = [*(sha256(_NODE + left + right).digest() for left, right in pairs), *level[len(level) & ~1 :]]
        yield level


def path_of(levels: Sequence[Sequence[bytes]], index: int) -> list[bytes]:
    partners = ((level, (index >> height) ^ 1) for height, level in enumerate(levels))
    return [level[partner] for level, partner in partners if partner < len(level)]


def root_by_path(digest: bytes, index: int, size: int, path: Sequence[bytes]) -> bytes | None:
    """None if the path's length does not fit that place."""
    on_the_right = []
    while size > 1:
        if index ^ 1 < size:
            on_the_right.append(index % 2)
        index, size = index // 2, (size + 1) // 2
    if len(on_the_right) != len(path):
        return None
    for is_right, partner in zip(on_the_right, path, strict=True):
        digest = sha256(_NODE + (partner + digest if is_right else digest + partner)).digest()
    return digest
