"""The network file `pgm/1`, in YAML or as Python values.

Reading goes from text (`composing`) or Python values (`values`) to a tree that knows its places,
and from there to a model (`reader`). Tables of plain numbers take a short cut (`bulk`). Writing
goes from a model to Python values (`document`), and from there to text (`writer`).
"""

from pgm_engine.formats.yaml_format.document import model_to_dict, node_keys
from pgm_engine.formats.yaml_format.reader import REMARKS, model_from_dict, node_from_keys, read
from pgm_engine.formats.yaml_format.writer import write

__all__ = [
    "REMARKS",
    "model_from_dict",
    "model_to_dict",
    "node_from_keys",
    "node_keys",
    "read",
    "write",
]
