"""Make the ImageNet statistics and gates that ship in src/expertgate/generalists.

python scripts/make_generalists.py FOLDER

The shipped files were made from one ImageNet (ILSVRC 2012) picture for each of its 1000 classes.
"""

import sys
from pathlib import Path

from expertgate import generalists
from expertgate.devices import choose_device
from expertgate.encoders import DEFAULT, RESNET, open_encoder

(folder,) = sys.argv[1:]
photos = generalists.read_reference(folder)
for name in DEFAULT, RESNET:
    encoder = open_encoder(name, choose_device(None))
    for gate in "gaussian", "autoencoder":
        for part, content in zip(("statistics", gate), generalists.fit_generalist(photos, encoder, gate), strict=True):
            file = Path(generalists.__file__).with_name(generalists.file_name(encoder.spec, part))
            file.write_bytes(content)
            print(file.name)
