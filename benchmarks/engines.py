"""What a careful user would build: timm's DINOv2 in a fast engine, fed by threads, under a RanPAC-style head."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import timm
import torch
from PIL import Image

from benchmarks.peers import UNITS
from expertgate.runtime.compiling import openvino

CORES = os.process_cpu_count()


class _FromBytes(torch.nn.Module):
    def __init__(self, model, size):
        super().__init__()
        self.network = timm.create_model(model, pretrained=True, img_size=size).eval()
        self.mean, self.std = (255 * torch.tensor(self.network.pretrained_cfg[one]) for one in ("mean", "std"))

    def forward(self, pixels):
        return self.network(((pixels - self.mean) / self.std).permute(0, 3, 1, 2))


def exported(model, size, folder):
    """The ONNX files in float32 and in dynamic int8."""
    from onnxruntime.quantization import quantize_dynamic

    folder.mkdir(parents=True, exist_ok=True)
    plain, integer = (folder / f"{model}@{size}-{name}.onnx" for name in ("float32", "int8"))
    if not integer.exists():
        example = torch.zeros(1, size, size, 3, dtype=torch.uint8)
        program = torch.onnx.export(_FromBytes(model, size).eval(), (example,), verbose=False)
        # The quantiser works the shapes out again, and rejects those that it is given.
        for node in program.model.graph:
            for value in node.outputs if node.outputs[0] not in program.model.graph.outputs else ():
                value.shape = None
        for value in program.model.graph.initializers.values():
            value.type = value.shape = None
        program.save(plain, external_data=False)
        quantize_dynamic(plain, integer, ["MatMul"], per_channel=True)
    return plain, integer


def in_openvino(file):
    """In throughput mode, in the fastest floats that the processor has."""
    compiled = openvino.Core().compile_model(file, "CPU", {"PERFORMANCE_HINT": "THROUGHPUT", "NUM_STREAMS": str(CORES)})
    queue = openvino.AsyncInferQueue(compiled, 2 * CORES)
    queue.set_callback(lambda request, place: place.append(request.get_output_tensor().data.copy()))

    def run(load, paths):
        places = [[] for _ in paths]
        with ThreadPoolExecutor(CORES) as threads:
            for pixels, place in zip(threads.map(load, paths), places, strict=True):
                queue.start_async(pixels, place)
        queue.wait_all()
        return [place[0] for place in places]

    return run


def in_onnx_runtime(file):
    """One picture to a core."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(file, options)

    def run(load, paths):
        with ThreadPoolExecutor(CORES) as threads:
            return list(threads.map(lambda path: session.run(None, {"pixels": load(path)})[0], paths))

    return run


def answerer(run, size, classes):
    """From files to classes. The head's weights are random, since only its time counts here."""

    def load(path):
        with Image.open(path) as picture:
            picture.draft("RGB", (size, size))
            return np.asarray(picture.convert("RGB").resize((size, size), Image.Resampling.BICUBIC))[None]

    def answer(paths):
        tokens = torch.from_numpy(np.concatenate(run(load, paths)))
        head = _head(tokens.shape[1], classes)
        return ((tokens @ head[0]).relu() @ head[1]).argmax(1)

    return answer


@cache
def _head(width, classes):
    return torch.randn(width, UNITS), torch.randn(UNITS, classes)
