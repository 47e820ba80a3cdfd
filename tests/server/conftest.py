import io
from threading import Event, Semaphore, current_thread, main_thread

import av
import pytest
from PIL import ImageChops, ImageFilter

from expertgate import Bank, drawings


@pytest.fixture
def pause(serve):
    """An opener of banks whose `stream` or whose `stage` of learning waits for `go`, after signalling `reached`."""

    class Pause:
        stage = "encoding"

        def __init__(self):
            self.reached, self.go = Semaphore(0), Event()

        def hold(self):
            if current_thread() is not main_thread():  # That one only warms the bank up.
                self.reached.release()
                assert self.go.wait(120)

        def answering(self, path):
            bank = Bank(path)
            stream = bank.stream
            bank.stream = lambda *inputs, **options: self.hold() or stream(*inputs, **options)
            return bank

        def learning(self, path, progress=None):
            def report(stage, done, total):
                progress(stage, done, total)
                if stage == self.stage and (done or not total):
                    self.hold()

            return Bank(path, progress=report) if progress else Bank(path)

    yield (made := Pause())
    made.go.set()


@pytest.fixture
def ended(until):
    return lambda client: until(lambda: (now := client.get("/learning").json())["state"] != "running" and now)


@pytest.fixture
def star(photos):
    return photos / "shapes/test/star/000.png"


@pytest.fixture
def night(photos):
    return photos / "landscapes/test/night/000.png"


@pytest.fixture(scope="session")
def pairs(tmp_path_factory):
    """A folder to learn restoring from, whose pairs differ in extension and in letter case."""
    folder = tmp_path_factory.mktemp("pairs") / "blur"
    for side in "input", "Targets":
        (folder / side).mkdir(parents=True)
    for number, (picture, _) in enumerate(drawings.draw("landscapes", 4)):
        picture = picture.resize((64 + number, 64))
        picture.filter(ImageFilter.GaussianBlur(2)).save(folder / "input" / f"view {number}.png")
        picture.save(folder / "Targets" / f"VIEW {number}.bmp")
    return folder


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    """pan/1.png to pan/20.png, and the same frames as pan.mkv."""
    folder = tmp_path_factory.mktemp("clips") / "pans"
    (folder / "pan").mkdir(parents=True)
    scene = next(drawings.draw("landscapes", 1))[0].resize((64, 64))
    with av.open(video := io.BytesIO(), "w", format="matroska") as container:
        stream = container.add_stream("ffv1", 10, width=64, height=64, pix_fmt="bgr0")
        for number in range(1, 21):
            (frame := ImageChops.offset(scene, 2 * number, 0)).save(folder / "pan" / f"{number}.png")
            container.mux(stream.encode(av.VideoFrame.from_image(frame)))
        container.mux(stream.encode())
    (folder / "pan.mkv").write_bytes(video.getvalue())
    return folder


@pytest.fixture(scope="session")
def restorer(tmp_path_factory, pairs):
    (bank := Bank(tmp_path_factory.mktemp("restorer") / "bank")).learn("blur", pairs, kind="restore", steps=1)
    return bank


@pytest.fixture(scope="session")
def forecaster(tmp_path_factory, clips):
    (bank := Bank(tmp_path_factory.mktemp("forecaster") / "bank")).learn(
        "pans", clips, kind="forecast", encoder="light", steps=1
    )
    return bank
