"""How pages are compressed in memory. They are most of a worker's memory. Stored rows are not affected.

A page is too small to compress well alone, but it is much like the other pages of its signal.
So the first one of each signal that this process sees is the dictionary for the rest.
"""

import lz4.block

_DICTIONARY_BYTES = 2048
_dictionaries: dict[str, bytes] = {}


def compress(signal: str, encoded: bytes) -> bytes:
    dictionary = _dictionaries.get(signal) or _dictionaries.setdefault(signal, encoded[:_DICTIONARY_BYTES])
    compressed: bytes = lz4.block.compress(encoded, dict=dictionary)
    return compressed


def decompress(signal: str, compressed: bytes) -> bytes:
    encoded: bytes = lz4.block.decompress(compressed, dict=_dictionaries[signal])
    return encoded


def original_bytes(compressed: bytes) -> int:
    """The size before compression, which lz4 writes first."""
    return int.from_bytes(compressed[:4], "little")
