"""Speed against accuracy on the six: our settings, and DINOv2 in the faster of two engines with a RanPAC-style head.

Everything is timed from files, in one run, turn and turn about. The peers' accuracy is worked out from our own pass
of their backbone, and is credited to their int8 too. To see an AVX2 processor's paths on a newer one, set
ATEN_CPU_CAPABILITY=avx2 ONEDNN_MAX_CPU_ISA=AVX2 MKL_ENABLE_INSTRUCTIONS=AVX2: ONNX Runtime ignores those, so leave
it out with --engines openvino.
"""

import json
from pathlib import Path

from benchmarks import engines
from benchmarks.accuracy import class_tokens, score_peer
from benchmarks.common import SIX, machine, parser, pictures, report, seconds, teach
from benchmarks.peers import random_projection
from benchmarks.remembering import remembered_features
from expertgate import Bank
from expertgate.encoders import resolve

PEERS = [f"{name}@{size}" for name in ("small", "base") for size in (126, 168, 224)]
ROUNDS = 3


def accuracies(arguments):
    """They are kept, since a timing may be run again."""
    file, tasks = arguments.out / "front.json", {task: arguments.data / task for task in SIX}
    found = json.loads(file.read_text()) if file.exists() else {}
    with remembered_features(arguments.out):
        for name in [name for name in (*arguments.ours, *arguments.peers) if name not in found]:
            if name in arguments.ours:
                found[name] = teach(arguments.out / name / "six", tasks, encoder=name).evaluate(tasks).accuracy
            else:
                found[name] = score_peer(random_projection, *class_tokens(name, tasks.values()))[1]
            file.write_text(json.dumps(found))
    return found


def contestants(arguments):
    for name in arguments.ours:
        yield (name, "expertgate"), Bank(arguments.out / name / "six").predict
    classes = sum(len(task.classes) for task in Bank(arguments.out / arguments.ours[0] / "six").tasks())
    for name in arguments.peers:
        spec, _ = resolve(name)
        plain, integer = engines.exported(spec.model, spec.size, arguments.out / "engines")
        if "openvino" in arguments.engines:
            yield (name, "OpenVINO"), engines.answerer(engines.in_openvino(plain), spec.size, classes)
        if "onnxruntime" in arguments.engines:
            yield (name, "ONNX Runtime, int8"), engines.answerer(engines.in_onnx_runtime(integer), spec.size, classes)


def rates(arguments):
    """Our time depends on the pictures, so we get every fourth of them, mixed. A peer gets three seconds' worth."""
    paths = [path for task in SIX for path in pictures(arguments.data / task / "test")[0]][::4]
    paths, runs = [path for start in range(16) for path in paths[start::16]], {}
    for key, answer in contestants(arguments):
        answer(paths[:32] if key[1] == "expertgate" else paths[:4])
        count = len(paths) if key[1] == "expertgate" else max(16, 2 * int(12 / seconds(answer, paths[:8])))
        runs[key] = answer, paths[:count]
    times = [{key: seconds(answer, own) / len(own) for key, (answer, own) in runs.items()} for _ in range(ROUNDS)]
    return {key: 1 / min(one[key] for one in times) for key in runs}


def draw(points, ours, file):
    from matplotlib.figure import Figure

    axes = (figure := Figure((7, 4.2), layout="constrained")).subplots()
    for label, colour, names in (
        ("expertgate", "#0b5cad", ours),
        ("DINOv2 in the faster engine, with a RanPAC-style head", "#777", [one for one in points if one not in ours]),
    ):
        own = sorted(points[name] for name in names)
        best = [point for point in own if not any(other[0] > point[0] and other[1] > point[1] for other in own)]
        axes.plot(*zip(*best, strict=True), color=colour, label=label)
        axes.scatter(*zip(*own, strict=True), color=colour)
        for name in names:
            offset, side = ((6, 4), "left") if points[name] in best else ((-6, -12), "right")
            axes.annotate(name, points[name], offset, textcoords="offset points", color=colour, ha=side)
    axes.set(xscale="log", xlabel="pictures a second, from files", ylabel="accuracy on the six, in percent")
    axes.set_xticks(ticks := [10, 20, 50, 100, 200], map(str, ticks))
    axes.margins(0.18, 0.15)
    axes.minorticks_off()
    axes.grid(alpha=0.25)
    axes.legend(loc="lower left")
    figure.savefig(file, dpi=110)


def main():
    options = parser(__doc__, resumable=True)
    options.add_argument("--ours", nargs="+", default=["default", "fast"], help="values of --encoder")
    options.add_argument("--peers", nargs="+", default=PEERS)
    options.add_argument("--engines", nargs="*", default=["openvino", "onnxruntime"], help="none: time nothing")
    options.add_argument("--picture", type=Path, help="where to draw the curve")
    arguments = options.parse_args()
    print(machine())
    accuracy, points = accuracies(arguments), {}
    if not arguments.engines:
        return print(accuracy)
    for (name, engine), rate in rates(arguments).items():
        report(f"{name}, {engine}", f"{rate:.1f} /s", f"{accuracy[name]:.2%}")
        points[name] = max(points.get(name, (0,)), (rate, 100 * accuracy[name]))
    for name in arguments.ours:
        rate, right = points[name]
        equals = [one for one in arguments.peers if points[one][1] >= right - 0.5]
        rival = max(equals, key=points.get) if equals else max(arguments.peers, key=accuracy.get)
        ratio, about = rate / points[rival][0], "the fastest peer within 0.5" if equals else "the most accurate peer"
        report(f"{name}, over {rival}, {about}", f"{ratio:.2f} x", ">= 2", ratio >= 2)
    return arguments.picture and draw(points, arguments.ours, arguments.picture)


if __name__ == "__main__":
    main()
