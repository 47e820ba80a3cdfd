"""Make the ImageNet statistics and gates that ship in src/expertgate/engine/generalists.

python scripts/make_generalists.py FOLDER

The shipped files were made from one ImageNet (ILSVRC 2012) picture for each of its 1000 classes.
"""

import sys
from pathlib import Path

from expertgate.encoders.encoder import open_encoder
from expertgate.encoders.weights import DEFAULT, RESNET
from expertgate.engine import generalists
from expertgate.runtime.devices import choose_device
from expertgate.training.encoding import encode_examples
from expertgate.training.lesson import Context

(folder,) = sys.argv[1:]
photos = generalists.read_reference(folder)
for name in DEFAULT, RESNET:
    encoder = open_encoder(name, choose_device(None))
    lesson = encode_examples(photos, Context(encoder))
    for gate in "gaussian", "autoencoder":
        for part, content in zip(("statistics", gate), generalists.fit_generalist(lesson, gate), strict=True):
            file = Path(generalists.__file__).with_name(generalists.file_name(encoder.spec, part))
            file.write_bytes(content)
            print(file.name)
