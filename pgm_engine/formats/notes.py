"""Notes: named texts on a node that carry what a format has no field for.

`pgm_name_ID` and `pgm_state_ID` give the label behind an identifier, and `pgm_bins` lists the
states with the edges between them. Each names what it applies to, so that a note cannot land on
the wrong state after somebody has edited the file in another tool. Values are percent-encoded.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from urllib.parse import quote, unquote

from pgm_engine.formats.notices import notify
from pgm_engine.formats.source import is_number
from pgm_engine.model.labels import number_text
from pgm_engine.model.variable import Variable

PENDING_NOTE = "pgm_no_table"

# Whatever ends a string, statement or comment for one reader or another, and outer spaces.
_UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f"%;{}\\\ufffe\uffff]|/(?=[/*])|\A\s|\s\Z')
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ufffe\uffff]")


def encoded(text: str) -> str:
    """The text with percent escapes, so that it is safe as a note in every format."""
    return _UNSAFE.sub(lambda match: quote(match[0], safe=""), text)


def label_notes(variable: Variable, name: str, states: Sequence[str]) -> dict[str, str]:
    """The notes from which `restored` recovers a variable written as `name` and `states`."""
    notes = {f"pgm_name_{name}": encoded(variable.name)} if name != variable.name else {}
    for written, state in zip(states, variable.states, strict=True):
        if written != state:
            notes[f"pgm_state_{written}"] = encoded(state)
    if variable.bins is not None:
        words = [""] * (2 * len(states) - 1)
        words[::2] = (quote(state, safe="") for state in states)
        words[1::2] = map(number_text, variable.bins)
        notes["pgm_bins"] = " ".join(words)
    if variable.missing:
        notes["pgm_missing"] = " ".join(quote(marker, safe="") for marker in variable.missing)
    if variable.scale == "log":
        notes["pgm_scale"] = variable.scale
    return notes


def label(notes: Mapping[str, str], kind: str, identifier: str) -> str:
    """The "name" or "state" that an identifier stands for."""
    note = notes.get(f"pgm_{kind}_{identifier}")
    return identifier if note is None else unquote(note)


def displayed(text: str) -> str:
    """The nearest text that other tools' titles and comments hold, where `\\n` breaks a line."""
    return _CONTROL.sub(" ", text).replace('"', "'").replace("\\", "/").strip().replace("\n", "\\n")


def description_notes(description: str) -> dict[str, str]:
    """The exact description, where `displayed` changes it."""
    is_kept = displayed(description).replace("\\n", "\n") == description
    return {} if is_kept else {"pgm_description": encoded(description)}


def described(identifier: str, title: str, comment: str, notes: Mapping[str, str]) -> str:
    """One description from a node's title, unless that only repeats its name, and its comment."""
    if notes:
        exact = unquote(notes.get("pgm_description", ""))
        comment = exact if displayed(exact) == displayed(comment) else comment
        title = "" if displayed(title) == displayed(label(notes, "name", identifier)) else title
    if not title or title == identifier:
        return comment
    return f"{title}: {comment}" if comment else title


def restored(written: Variable, notes: Mapping[str, str]) -> Variable:
    """The variable with the name, states and bins that its notes give."""
    if not any(key.startswith("pgm_") for key in notes):
        return written
    name = label(notes, "name", written.name)
    states = tuple(label(notes, "state", state) for state in written.states)
    bins = written.bins
    if "pgm_bins" in notes:
        words = notes["pgm_bins"].split(" ")
        if tuple(map(unquote, words[::2])) == written.states and all(map(is_number, words[1::2])):
            bins = tuple(map(float, words[1::2]))
        else:
            notify(f"The bins of {name!r} are left out: its states changed after they were saved.")
    missing = tuple(map(unquote, notes.get("pgm_missing", "").split()))
    scale = written.scale and notes.get("pgm_scale", written.scale)
    return Variable(name, states, bins, written.description, written.position, missing, scale)
