"""From whatever the user has (files, folders, tables, arrays, data sets) to upright RGB pictures with labels."""

from expertgate.inputs.clips import GIVEN, WINDOW, Clips
from expertgate.inputs.examples import has_labels, read_examples
from expertgate.inputs.finding import count_inputs, find_inputs, is_single
from expertgate.inputs.finding_clips import find_clips, is_one_clip, live_windows, read_clips
from expertgate.inputs.items import Examples, Frames, Item
from expertgate.inputs.pairs import has_pairs, read_pairs
from expertgate.inputs.pictures import MAX_PIXELS, Picture, configure_pillow, load_picture, squeeze

__all__ = [
    "GIVEN",
    "MAX_PIXELS",
    "WINDOW",
    "Clips",
    "Examples",
    "Frames",
    "Item",
    "Picture",
    "configure_pillow",
    "count_inputs",
    "find_clips",
    "find_inputs",
    "has_labels",
    "has_pairs",
    "is_one_clip",
    "is_single",
    "live_windows",
    "load_picture",
    "read_clips",
    "read_examples",
    "read_pairs",
    "squeeze",
]
