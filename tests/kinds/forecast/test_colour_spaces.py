import av
import numpy as np
import pytest

from expertgate import PictureError
from expertgate.kinds.forecast.video import video_frames


@pytest.mark.parametrize(("matrix", "name"), [(8, "YCgCo"), (10, "BT.2020 constant luminance"), (14, "ICtCp"), (9, "")])
def test_a_colour_space_is_read_or_named(tmp_path, matrix, name):
    with av.open(file := str(tmp_path / "clip.mp4"), "w") as video:
        stream = video.add_stream("libx264", 10)
        stream.codec_context.width = stream.codec_context.height = 32
        stream.codec_context.colorspace = matrix
        frame = av.VideoFrame.from_ndarray(np.full((48, 32), 100, np.uint8), "yuv420p")
        frame.colorspace = matrix
        video.mux(stream.encode(frame) + stream.encode())
    if not name:
        assert len(list(video_frames(file))) == 1
        return
    with pytest.raises(PictureError, match=f"colour space is {name}.*BT.709"):
        list(video_frames(file))
