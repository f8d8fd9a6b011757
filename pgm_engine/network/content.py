"""What every kind of network does through its file's content: export, edit, compare and pickle."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from pgm_engine.errors import NetworkError, PGMError
from pgm_engine.formats import yaml_format
from pgm_engine.formats.source import Source
from pgm_engine.formats.yaml_format.causes import CAUSE_KEYS
from pgm_engine.formats.yaml_format.variables import DEFINITION_KEYS
from pgm_engine.model.definitions import Counts, Table
from pgm_engine.model.family import Node
from pgm_engine.model.holder import ModelKind
from pgm_engine.model.model import Model
from pgm_engine.network.kinds import network_of
from pgm_engine.network.pictures import Pictures

_NOTES = ("description", "position")


class AnyNetwork(Pictures[ModelKind]):
    """The base of the four kinds of network."""

    def __init__(self, *_: object, **__: object) -> None:
        raise NetworkError(f"Make each {type(self).__name__} with pgm.load() or pgm.from_dict().")

    def to_dict(self) -> dict[str, Any]:
        """The content of its YAML file, as plain Python values, which `pgm.from_dict` takes."""
        return yaml_format.model_to_dict(self.model)

    def with_variable(self, name: str, /, **keys: Any) -> Any:
        """A copy with a further variable, or with these keys of one replaced. None removes a key.

        The keys are those of the file. `cpt` and `utility` may also be a function of the parents'
        states. A decision or a utility makes the copy an `InfluenceDiagram`.
        """
        from pgm_engine.model.edits.variables import with_node

        if not isinstance(name, str):
            raise NetworkError(f"A variable's name must be text, not {name!r}.")
        model = self.model
        if isinstance(model, Model):
            old = yaml_format.node_keys(model.node(name)) if name in model.numbers else {}
            node = yaml_format.node_from_keys(name, _merged(name, old, keys), model.variables)
            return network_of(with_node(model, node))
        content = self.to_dict()
        old = content["variables"].get(name, {})
        content["variables"][name] = _merged(name, old, keys, bool(old) and "factors" in content)
        return network_of(yaml_format.model_from_dict(content))

    def renamed(self, names: Mapping[str, str]) -> Self:
        """A copy in which variables have other names, given as `{old: new}`."""
        from pgm_engine.model.edits.variables import renamed

        return network_of(renamed(self.model, names))

    def _described(self, counts: str) -> str:
        """A repr: the kind, the name, the number of variables and then `counts`."""
        name = f" {self.name!r}" if self.name else ""
        return f"<{type(self).__name__}{name}: {len(self.variables):,} variables, {counts}>"

    def __eq__(self, other: object) -> bool:
        """Networks are equal when their variables, states, parents and numbers are."""
        if not isinstance(other, type(self)):
            return NotImplemented
        mine, theirs = self.model, other.model
        if mine.variables != theirs.variables:
            return False
        if isinstance(mine, Model) and isinstance(theirs, Model):
            is_alike = (mine.parents, mine.recall) == (theirs.parents, theirs.recall)
            return is_alike and all(map(_have_equal_numbers, mine.nodes, theirs.nodes))
        first, second = (
            [content.get("factors"), *map(_without_notes, content["variables"].values())]
            for content in (self.to_dict(), other.to_dict())
        )
        return first == second

    def __hash__(self) -> int:
        return hash(self.model.names)

    def __getstate__(self) -> dict[str, Any]:
        return {"content": yaml_format.write(self.model)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        source = Source(state["content"].encode(), "<pickle>", "utf-8")
        object.__setattr__(self, "model", yaml_format.read(source))

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self


def _merged(
    name: str, old: dict[str, Any], new: dict[str, Any], is_weighed: bool = False
) -> dict[str, Any]:
    """The old keys that still make sense beside the new ones, and the new ones."""
    stale: set[str] = set()
    if not new.keys().isdisjoint(DEFINITION_KEYS):
        stale.update(DEFINITION_KEYS)
        is_root = "states" in new and isinstance(new.get("cpt"), list | tuple | np.ndarray)
        if is_root or not new.keys().isdisjoint(CAUSE_KEYS):
            stale.add("parents")
        if not new.keys().isdisjoint(("normal", "utility", "choices")):
            stale.update(("states", "bins"))
        elif "choices" in old:
            old = old | {"states": old["choices"]}
    elif is_weighed or not old.keys().isdisjoint({*DEFINITION_KEYS} - {"choices"}):
        for key, edit in (("states", "with_states()"), ("parents", "with_arc() and without_arc()")):
            if key in new and not np.array_equal(np.array(new[key] or (), str), old.get(key, [])):
                raise NetworkError(
                    f"With other {key}, the numbers of {name!r} would mean something else. "
                    f"Give its table too, or use {edit} where the network has it."
                )
    if "states" in new or "bins" in new:
        stale.add("scale")
    kept = {key: value for key, value in old.items() if key not in stale}
    return {key: value for key, value in (kept | new).items() if value is not None}


def _without_notes(keys: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if key not in _NOTES}


def _have_equal_numbers(first: Node, second: Node) -> bool:
    if not isinstance(first.definition, Table | Counts):
        mine, theirs = (_without_notes(yaml_format.node_keys(node)) for node in (first, second))
        if mine == theirs:
            return True
    try:
        return np.array_equal(first.table, second.table)
    except PGMError:
        return False
