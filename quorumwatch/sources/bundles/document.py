"""One YAML or JSON file of a bundle, and lenient access to its values."""

from typing import Any

import orjson
from msgspec import Struct

from quorumwatch.streams.read.decoding.envelopes import Json, lookup
from quorumwatch.streams.read.decoding.stamps import stamp_of


class Document(Struct, frozen=True):
    """A file's text. `name` is how the user knows it, and `path` is its whole path."""

    name: str
    path: str
    text: str

    def load(self) -> Any:
        """The parsed text. In YAML, every scalar stays text. Raises `ValueError` if it is malformed or empty."""
        if not self.text.strip():
            raise ValueError("empty: the command that should have written it failed")
        if self.path.removesuffix(".gz").endswith(".json"):
            return orjson.loads(self.text)
        from quorumwatch.sources.bundles.yaml_text import first_document  # most inputs never need PyYAML

        return first_document(self.text)

    def objects(self) -> list[Json]:
        """The Kubernetes object in the file, or the items of a list of them."""
        loaded = self.load()
        if not isinstance(loaded, dict):
            raise ValueError("not a Kubernetes object")
        return objects_at(loaded, "items") if "items" in loaded else [loaded]


def text_at(record: Any, path: str) -> str:
    """The scalar at a dotted path, as text. Empty if there is none."""
    value = lookup(record, path)
    return str(value) if isinstance(value, str | int) and value != "null" else ""


def texts_at(record: Any, path: str) -> list[str]:
    value = lookup(record, path)
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []


def objects_at(record: Any, path: str) -> list[Json]:
    value = lookup(record, path)
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def time_at(record: Any, path: str) -> int | None:
    stamp = stamp_of(text_at(record, path))
    return stamp.ms if stamp else None
