"""Times a folder of photos from files to results, from the start of a process to its end.

    python3 -m bench.jobs.photo_race ./net yolox_nano.onnx PHOTOS
    python3 -m bench.jobs.photo_race ./net resnet18.onnx PHOTOS

A peer is OpenCV with ONNX Runtime or OpenVINO, in float32, in a plain loop and with a photo on each core.
A model with boxes must be YOLOX's export, and any other is taken for a classifier.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

ROUNDS = 3


def open_peer(engine: str, model: str, is_pooled: bool) -> tuple[Callable[[Any], Any], int]:
    """Returns what runs an input, and the side of that."""
    if engine == "onnxruntime":
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1 if is_pooled else 0
        session = onnxruntime.InferenceSession(model, options)
        first = session.get_inputs()[0]
        return lambda x: session.run(None, {first.name: x})[0][0], first.shape[-1]
    import openvino

    hints = {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "THROUGHPUT" if is_pooled else "LATENCY"}
    compiled, own = openvino.Core().compile_model(model, "CPU", hints), threading.local()

    def run(x: Any) -> Any:
        own.request = getattr(own, "request", None) or compiled.create_infer_request()
        return own.request.infer([x])[0][0]

    return run, compiled.input().partial_shape[3].get_length()


def run_peer(engine: str, model: str, folder: str, workers: int) -> None:
    import cv2
    import numpy as np

    run, side = open_peer(engine, model, workers > 1)
    cells = np.array([(x, y, step) for step in (8, 16, 32) for y in range(side // step) for x in range(side // step)])

    def predict(path: Path) -> Any:
        photo = cv2.imread(str(path))
        if "yolox" not in model:
            return run(cv2.dnn.blobFromImage(photo, 1 / 255, (side, side), swapRB=True, crop=True)).argmax()
        scale = side / max(photo.shape[:2])
        small, padded = cv2.resize(photo, None, fx=scale, fy=scale), np.full((side, side, 3), 114, np.uint8)
        padded[: small.shape[0], : small.shape[1]] = small
        return yolox_boxes(run(cv2.dnn.blobFromImage(padded)), cells, scale)

    with ThreadPoolExecutor(workers) as pool:
        print(*pool.map(predict, sorted(Path(folder).glob("*.jpg"))), sep="\n")


def yolox_boxes(rows: Any, cells: Any, scale: float) -> list[Any]:
    """`cells` has the x, y and stride of each row."""
    import cv2
    import numpy as np

    scores = rows[:, 4] * rows[:, 5:].max(1)
    rows, cells, scores = rows[scores > 0.25], cells[scores > 0.25], scores[scores > 0.25]
    sizes, classes = np.exp(rows[:, 2:4]) * cells[:, 2:], rows[:, 5:].argmax(1)
    boxes = np.hstack([(rows[:, :2] + cells[:, :2]) * cells[:, 2:] - sizes / 2, sizes]) / scale
    kept = cv2.dnn.NMSBoxesBatched(boxes.tolist(), scores.tolist(), classes.tolist(), 0.25, 0.45)
    return [[int(classes[i]), float(scores[i]), boxes[i].tolist()] for i in kept]


def main() -> None:
    program, model, folder, *workers = sys.argv[1:]
    if workers:
        return run_peer(program, model, folder, int(workers[0]))
    with tempfile.TemporaryDirectory() as drawn:
        commands = {"dusknet": [program, "test", model, folder, "--json"]}
        if "yolox" in model:
            commands["dusknet --draw"] = [*commands["dusknet"], "--draw", drawn]
        for engine in ("onnxruntime", "openvino"):
            for count in (1, os.cpu_count()):
                commands[f"{engine}, {count} at once"] = [sys.executable, __file__, engine, model, folder, str(count)]
        times: dict[str, list[float]] = {name: [] for name in commands}
        for name in [*commands] * ROUNDS:
            start = time.perf_counter()
            subprocess.run(commands[name], check=True, capture_output=True)
            times[name].append(time.perf_counter() - start)
    for name, own in times.items():
        median = statistics.median(own)
        print(f"{name:28}{median:6.2f} s {median / statistics.median(times['dusknet']):6.2f}x")


if __name__ == "__main__":
    main()
