"""Load the settings: the file, then the environment, then flags. A mistake is named with its place."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from quorumwatch.checks.labels import reserved_labels
from quorumwatch.checks.settings import KeyPath, mistakes
from quorumwatch.schemas.settings import Settings
from quorumwatch.streams.errors import InputError
from quorumwatch.text import read_text

_PREFIX = "QUORUMWATCH_"
_FILE_KEYS = (("inventory",), *(("kafka", f"{name}_file") for name in ("ca", "cert", "key", "password")))
_FILE_KEYS += (("alertmanager", "token_file"), ("alertmanager", "ca_file"))
_STEP = re.compile(r"\.(\w+)|\[(\d+)\]")
_UNKNOWN = re.compile(r"unknown field `(.*?)`")


class SettingsSource:
    """Settings as given, and where each part came from."""

    def __init__(self, file: str | None, environment: Mapping[str, str], assignments: Sequence[str] = ()) -> None:
        self._data: dict[str, Any] = {}
        self._places: dict[KeyPath, str] = {(): file or "settings"}
        if file is not None:
            self._read(file)
        names = [name for name in environment if name.startswith(_PREFIX)]
        if not names and not assignments:
            return
        known = dict(setting_types())
        # Kubernetes adds variables such as QUORUMWATCH_PORT for a service of this name, so others are let be.
        for path, kind in known.items():
            if (name := variable_name(path)) in environment:
                self._assign(path, kind, environment[name], name)
        for assignment in assignments:
            key, equals, value = assignment.partition("=")
            path = tuple(key.split("."))
            if not equals or path not in known:
                hint = _suggestion(key, [".".join(map(str, each)) for each in known])
                raise InputError(f"--set {key}: {'no such setting' + hint if equals else 'write KEY=VALUE'}")
            self._assign(path, known[path], value, key)

    def load(self) -> Settings:
        try:
            settings = msgspec.convert(self._data, Settings, strict=False)
        except msgspec.ValidationError as error:
            raise InputError(self._explain(str(error))) from error
        if found := [*mistakes(settings), *reserved_labels(settings)]:
            raise InputError("\n".join(f"{self.place(path)}: {problem}" for path, problem in found))
        return settings

    def place(self, path: KeyPath) -> str:
        """Such as `settings.yaml:12: rules[0].count`."""
        nearest = next(path[:length] for length in range(len(path), -1, -1) if path[:length] in self._places)
        key = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).lstrip(".")
        return ": ".join(dict.fromkeys(filter(None, [self._places[nearest], key])))

    def _read(self, file: str) -> None:
        import yaml

        text = read_text(Path(file))
        try:
            self._note_lines(yaml.compose(text, yaml.SafeLoader), (), file)
            data = yaml.safe_load(text)
        except (yaml.YAMLError, RecursionError, ValueError) as error:
            mark = getattr(error, "problem_mark", None)
            place = f"{file}:{mark.line + 1}" if mark else file
            raise InputError(f"{place}: not valid YAML: {getattr(error, 'problem', None) or error}") from error
        if not isinstance(data, dict | None):
            raise InputError(f"{file}: expected settings as `name: value` lines")
        self._data = {key: value for key, value in (data or {}).items() if value is not None}
        for *sections, key in _FILE_KEYS:
            section = self._data.get(sections[0]) if sections else self._data
            if isinstance(section, dict) and isinstance(section.get(key), str):
                section[key] = str(Path(file).parent / section[key])

    def _note_lines(self, node: Any, path: KeyPath, file: str) -> None:
        if node is None or isinstance(node.value, str):
            return
        for index, child in enumerate(node.value):
            key, value = child if isinstance(child, tuple) else (child, child)
            step = str(key.value) if isinstance(child, tuple) else index
            place = f"{file}:{key.start_mark.line + 1}"
            if (*path, step) in self._places:
                raise InputError(f"{place}: `{step}` is set twice")
            if len(self._places) > 100_000:
                raise InputError(f"{file}: too large")
            self._places[*path, step] = place
            self._note_lines(value, (*path, step), file)

    def _assign(self, path: KeyPath, kind: inspect.Type, text: str, place: str) -> None:
        value: Any = None if not text and isinstance(kind, inspect.UnionType) else text
        if isinstance(kind, inspect.DictType) or (isinstance(kind, inspect.VarTupleType) and text.startswith("[")):
            try:
                value = msgspec.yaml.decode(text)
            except msgspec.DecodeError as error:
                raise InputError(f"{place}: not valid YAML or JSON") from error
        elif isinstance(kind, inspect.VarTupleType):
            value = [item.strip() for item in text.split(",") if item.strip()]
        section: Any = self._data
        for step in path[:-1]:
            if not isinstance(section.get(step), dict):
                section[step] = {}
            section = section[step]
        section[path[-1]] = value
        self._places = {known: where for known, where in self._places.items() if known[: len(path)] != path}
        self._places[path] = place

    def _explain(self, message: str) -> str:
        problem, _, where = message.partition(" - at `")
        path: KeyPath = tuple(name or int(index) for name, index in _STEP.findall(where.partition("[...]")[0]))
        if unknown := _UNKNOWN.search(problem):
            return f"{self.place((*path, unknown[1]))}: no such setting{_key_hint(path, unknown[1])}"
        return f"{self.place(path)}: {problem[0].lower()}{problem[1:]}"


def load_settings(file: str | None, environment: Mapping[str, str], assignments: Sequence[str] = ()) -> Settings:
    return SettingsSource(file, environment, assignments).load()


def inventory_of(settings: Settings) -> dict[str, dict[str, str]]:
    """Each cluster's labels, from the file that the settings name, if any."""
    if settings.inventory is None:
        return {}
    from quorumwatch.inventory import read_inventory

    return read_inventory(Path(settings.inventory))


def variable_name(path: KeyPath) -> str:
    return _PREFIX + "_".join(map(str, path)).upper()


def setting_types(into_lists: bool = False) -> Iterator[tuple[KeyPath, inspect.Type]]:
    """Every setting that holds a value, with its type."""

    def walk(kind: inspect.Type, path: KeyPath) -> Iterator[tuple[KeyPath, inspect.Type]]:
        while isinstance(kind, inspect.Metadata):
            kind = kind.type
        if isinstance(kind, inspect.StructType):
            for field in kind.fields:
                yield from walk(field.type, (*path, field.name))
        elif into_lists and isinstance(kind, inspect.VarTupleType):
            yield from walk(kind.item_type, path)
        elif into_lists and isinstance(kind, inspect.UnionType):
            yield from walk(kind.types[0], path)
        else:
            yield path, kind

    return walk(inspect.type_info(Settings), ())


def _key_hint(section: KeyPath, key: str) -> str:
    """Suggests where a key belongs if it is set in the wrong place, else a like name in its own section."""
    here = tuple(step for step in section if isinstance(step, str))
    known = dict.fromkeys(
        path[:length] for path, _ in setting_types(into_lists=True) for length in range(1, len(path) + 1)
    )
    if elsewhere := [".".join(map(str, path)) for path in known if path[-1] == key]:
        return f" here; did you mean {' or '.join(elsewhere)}?"
    beside = [str(path[-1]) for path in known if path[:-1] == here]
    return _suggestion(key, beside) or _suggestion(key, [".".join(map(str, path)) for path in known])


def _suggestion(word: str, known: list[str]) -> str:
    return "".join(f"; did you mean {close}?" for close in get_close_matches(word, known, n=1))
