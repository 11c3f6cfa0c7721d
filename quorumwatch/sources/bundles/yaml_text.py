"""Parses a bundle's YAML with libyaml, which is several times as fast as PyYAML's own parser."""

from typing import Any

import yaml
from yaml.composer import Composer


class _Loader(Composer, yaml.CBaseLoader):
    """Builds the nodes in Python. In C, deep nesting would overflow the stack and kill the process."""

    def __init__(self, text: str) -> None:
        yaml.CBaseLoader.__init__(self, text)
        Composer.__init__(self)


def first_document(text: str) -> Any:
    """Every scalar in it stays text. Raises `ValueError` if it is malformed."""
    try:
        return _Loader(text).get_data()
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(str(error).splitlines()[0]) from error
