"""The graph that a command is given: any network, or a .txt file of arcs."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import networkx as nx

from pgm_engine.classify.files import load_network
from pgm_engine.cli import typed
from pgm_engine.errors import ConstraintError, FileFormatError
from pgm_engine.files import format_suffix
from pgm_engine.formats.registry import format_by_content
from pgm_engine.formats.source import Source


def read_graph(
    path: str, columns: Collection[str] | None = None, encoding: str | None = None
) -> Any:
    if format_suffix(path) == ".txt":
        source = Source.of_file(path, encoding)
        if format_by_content(source) is None:
            return _arcs(source, columns)
    return load_network(path, encoding=encoding)


def _arcs(source: Source, columns: Collection[str] | None) -> nx.DiGraph:
    """One arc, or one of the columns, a line. Without `columns`, any text is one."""
    graph = nx.DiGraph()
    for number, line in enumerate(map(str.strip, source.text.splitlines()), 1):
        is_remark = not line or line.startswith("#")
        is_bare = not (is_remark or typed.ARROW.search(line))
        if is_bare if columns is None else line in columns:
            graph.add_node(line)
        elif not is_remark:
            try:
                graph.add_edge(*typed.arc(line, () if columns is None else columns))
            except ConstraintError as error:
                raise FileFormatError(f"{source.path}, line {number}: {error}") from None
    if not graph:
        raise FileFormatError(f"{source.path}: there is no arc, and no name of a column.")
    return graph
