"""Make the ImageNet statistics and gates that ship in src/expertgate/engine/generalists.

python scripts/make_generalists.py FOLDER ENCODER...

The shipped files were made from one ImageNet (ILSVRC 2012) picture for each of its 1000 classes, and those for `large`
from every fifth. Only encoders of one stage that are a default need an autoencoder.
"""

import sys
from pathlib import Path

from expertgate.encoders import RESNET, SMALL, open_encoder
from expertgate.engine import generalists
from expertgate.runtime.devices import choose_device
from expertgate.training.encoding import encode_examples
from expertgate.training.lesson import Context

folder, *names = sys.argv[1:]
photos = generalists.read_reference(folder)
for name in names:
    encoder = open_encoder(name, choose_device(None))
    lesson = encode_examples(photos, Context(encoder))
    for gate in ("gaussian", "autoencoder")[: 1 + (name in (SMALL, RESNET))]:
        for part, content in zip(("statistics", gate), generalists.fit_generalist(lesson, gate), strict=True):
            file = Path(generalists.__file__).with_name(generalists.file_name(encoder.spec, part))
            file.write_bytes(content)
            print(file.name)
