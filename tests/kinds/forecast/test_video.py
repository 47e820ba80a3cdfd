import av
import numpy as np
import pytest

from expertgate import PictureError
from expertgate.kinds.forecast import video
from expertgate.kinds.forecast.finding import find_clips

CODECS = {"mp4": "libx264", "mov": "libx264", "avi": "mjpeg", "webm": "libvpx"}


def frame(number):
    """Its number is in its left half, and its right half is noise."""
    pixels = np.random.default_rng(number).integers(256, size=(32, 48, 1), dtype=np.uint8).repeat(3, axis=2)
    pixels[:, :24] = 8 * number
    return pixels


def write(file, count, rate=10, rotation=0, sound=0, mirrored=False, start=0):
    options = {"movflags": "faststart"} if file.suffix == ".mp4" else {}
    with av.open(file, "w", options=options) as video:
        stream = video.add_stream(CODECS[file.suffix[1:]], rate, options={"g": "4"})
        stream.codec_context.width, stream.codec_context.height = 48, 32
        stream.codec_context.pix_fmt = "yuvj420p" if file.suffix == ".avi" else "yuv420p"
        stream.set_display_rotation(rotation, hflip=mirrored)
        if sound:
            audio = video.add_stream("libopus" if file.suffix == ".webm" else "aac", 48000, layout="mono")
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 48000 * sound), np.float32), "fltp", "mono")
            silence.sample_rate, silence.pts = 48000, 0
            video.mux(audio.encode(silence) + audio.encode())
        for number in range(count):
            picture = av.VideoFrame.from_ndarray(frame(number), "rgb24")
            picture.pts = start * rate + number
            video.mux(stream.encode(picture))
        video.mux(stream.encode())
    return file


def numbers(frames):
    return [round(np.asarray(one)[:, :12].mean() / 8) for one in frames]


@pytest.mark.parametrize("suffix", CODECS)
def test_every_container_gives_its_frames_and_a_cut_off_one_is_refused(tmp_path, suffix):
    file = write(tmp_path / f"clip.{suffix}", 30, rate=2)
    (clip,) = find_clips(tmp_path)
    assert numbers(clip.frames(3)) == list(range(30))
    assert numbers(clip.last()) == numbers(next(find_clips(file.read_bytes())).last()) == [27, 28, 29]
    content = file.read_bytes()
    for share in 0, 0.02, 0.5, 0.8:
        file.write_bytes(content[: int(share * len(content))])
        for read in clip.last, lambda: list(clip.frames(3)):
            with pytest.raises(PictureError, match="cut off"):
                read()


@pytest.mark.parametrize("suffix", ["mp4", "webm"])
def test_sound_may_outlast_the_pictures(tmp_path, suffix):
    (clip,) = find_clips(write(tmp_path / f"clip.{suffix}", 8, sound=12))
    assert numbers(clip.last()) == [5, 6, 7]


def test_a_phones_rotation_is_honoured(tmp_path):
    (clip,) = find_clips(write(tmp_path / "upright.mov", 4, rotation=-90))
    last = np.asarray(clip.last()[-1])
    assert (last.shape, round(last[:12].mean() / 8), last[:12].std() < 4) == ((48, 32, 3), 3, True)


def test_a_playlist_is_not_followed(tmp_path):
    write(tmp_path / "private.mp4", 4)
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile private.mp4\n")
    with pytest.raises(PictureError, match="not a video"):
        next(find_clips(tmp_path / "list.mp4")).last()


@pytest.mark.parametrize("rotation", [0, 90, 180, -90])
def test_a_mirrored_video_is_shown_as_a_player_shows_it(tmp_path, rotation):
    plain, mirrored = (
        np.asarray(next(find_clips(write(tmp_path / f"{flip}.mov", 4, rotation=rotation, mirrored=flip))).last()[-1])
        for flip in (False, True)
    )
    assert np.array_equal(mirrored, plain[:, ::-1])


@pytest.mark.parametrize(("suffix", "start", "sound"), [("mp4", 60, 0), ("webm", 60, 0), ("webm", 0, 30)])
def test_only_the_end_of_a_long_video_is_decoded(tmp_path, monkeypatch, suffix, start, sound):
    decoded = []
    monkeypatch.setattr(video, "check_pixels", lambda *size: decoded.append(size))
    (clip,) = find_clips(write(tmp_path / f"clip.{suffix}", 29, rate=2, start=start, sound=sound))
    assert (numbers(clip.last()), len(decoded) < 15) == ([26, 27, 28], True)


@pytest.mark.parametrize(("colorspace", "color_range"), [("ITU601", "JPEG"), ("ITU709", "MPEG"), ("BT2020", "JPEG")])
@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv420p10le"])
def test_colours_follow_the_videos_matrix_and_range(tmp_path, colorspace, color_range, pixel_format):
    red = av.VideoFrame.from_ndarray(np.full((32, 48, 3), (200, 40, 30), np.uint8), "rgb24")
    red = red.reformat(format=pixel_format, dst_colorspace=colorspace, dst_color_range=color_range)
    with av.open(tmp_path / "red.mp4", "w") as file:
        stream = file.add_stream("libx264", 10, width=48, height=32, pix_fmt=pixel_format)
        stream.codec_context.colorspace, stream.codec_context.color_range = red.colorspace, red.color_range
        for red.pts in 0, 1, 2, 50, 51, 300:  # As uneven as a screen recording.
            file.mux(stream.encode(red))
        file.mux(stream.encode())
    (clip,) = find_clips(tmp_path)
    frames = np.stack([*clip.frames(3), *clip.last()])
    assert (len(frames), np.abs(frames - np.array([200, 40, 30])).max() <= 4) == (9, True)


def test_a_video_of_two_frames_is_too_short(tmp_path):
    with pytest.raises(PictureError, match="needs 3 frames, and this has 2"):
        next(find_clips(write(tmp_path / "clip.mp4", 2))).last()
