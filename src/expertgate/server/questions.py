"""Uploaded files as the pictures or clips that a bank is asked about. It only ever gets bytes: text would be a path."""

import re
from copy import replace
from dataclasses import dataclass

from natsort import natsorted, ns

from expertgate.inputs import GIVEN
from expertgate.inputs.pictures import has_picture_suffix, is_picture_file
from expertgate.results import Prediction


@dataclass(frozen=True, eq=False)
class Upload:
    """A picture, a video, or the frames of a clip."""

    name: str
    content: bytes | tuple[Upload, ...]
    error: str | None = None

    @property
    def input(self) -> object:
        return self.content if isinstance(self.content, bytes) else [frame.input for frame in self.content]

    def named(self, prediction: Prediction) -> Prediction:
        """With the client's names in place of the positions by which the bank knows bytes."""
        error, frames = self.error or prediction.error, self.content
        if prediction.error and not self.error and isinstance(frames, tuple):
            error = re.sub(r"^#(\d)", lambda match: frames[int(match[1])].name, prediction.error)
        return replace(prediction, input=self.name, error=error)


def as_clips(files: list[Upload]) -> list[Upload]:
    """The pictures among `files` are one clip, which comes first. Every other file is taken for a video."""
    pictures = [file for file in files if isinstance(file.content, bytes) and is_picture_file(file.content)]
    frames = [file for file in files if file in pictures or has_picture_suffix(file.name)]
    if not frames:
        return files
    last = natsorted(frames, key=lambda frame: frame.name, alg=ns.IGNORECASE)[-GIVEN:]
    clip = Upload(last[-1].name, tuple(last))
    if broken := [frame.name for frame in last if frame not in pictures]:
        # The bank would take a list with such a file in it for several clips.
        clip = Upload(clip.name, b"", f"{broken[0]}: not a picture, or cut off before its pixels. Export it again.")
    return [clip, *(file for file in files if file not in frames)]
