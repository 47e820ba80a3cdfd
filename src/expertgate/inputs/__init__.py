"""From whatever the user has (files, folders, tables, arrays, data sets) to upright RGB pictures with labels."""

from expertgate.inputs.examples import has_labels, read_examples
from expertgate.inputs.finding import count_inputs, find_inputs, is_single
from expertgate.inputs.items import Examples, Item
from expertgate.inputs.pairs import has_pairs, name_some, read_pairs
from expertgate.inputs.pictures import MAX_PIXELS, Picture, load_picture

__all__ = [
    "MAX_PIXELS",
    "Examples",
    "Item",
    "Picture",
    "count_inputs",
    "find_inputs",
    "has_labels",
    "has_pairs",
    "is_single",
    "load_picture",
    "name_some",
    "read_examples",
    "read_pairs",
]
