"""From whatever the user has (files, folders, tables, arrays, data sets) to upright RGB pictures with labels."""

from expertgate.inputs.bgr import from_bgr
from expertgate.inputs.examples import read_examples
from expertgate.inputs.items import Examples, Item
from expertgate.inputs.pictures import Picture, configure_pillow, load_picture

__all__ = ["Examples", "Item", "Picture", "configure_pillow", "from_bgr", "load_picture", "read_examples"]
