"""Time `net quantize`'s models beside the int8 of OpenVINO (by NNCF) and of ONNX Runtime, at a batch of 1.

Each side quantizes the same float network with its own tool and that tool's defaults, on the same
images of noise. Weights are random unless NAME.weights lies beside a cfg, so this measures speed and not
accuracy, and no side spares a layer to keep its accuracy. Contestants alternate, and a figure is the
median over the rounds of the median step time.
"""

from __future__ import annotations

import argparse
import importlib.util
import logging
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from tests.peers.checks import Checker, write_ppm

BENCH = Path(__file__).parents[1]
CFGS = [*(BENCH / "cfg" / f"{name}.cfg" for name in ("resnet18", "resnet50", "mobilenet")),
        BENCH.parent / "cfg" / "detector.cfg"]
IMAGES = 4


def quantize_for_onnxruntime(path: Path, inputs: list[np.ndarray]) -> Path:
    from onnxruntime import quantization

    class Reader(quantization.CalibrationDataReader):
        left = iter(inputs)

        def get_next(self) -> dict | None:
            return next(({"input": x} for x in self.left), None)

    out = path.with_suffix(".qdq.onnx")
    # Unsigned activations with signed weights are the form that its x86 kernels are fastest on.
    quantization.quantize_static(path, out, Reader(), per_channel=True, activation_type=quantization.QuantType.QUInt8)
    return out


def quantize_for_openvino(path: Path, inputs: list[np.ndarray]) -> Path:
    import nncf
    import openvino

    out = path.with_suffix(".xml")
    model = nncf.quantize(openvino.Core().read_model(path), nncf.Dataset(inputs), subset_size=len(inputs))
    openvino.save_model(model, out, compress_to_fp16=False)
    return out


def race_cfg(checker: Checker, cfg: Path, args: argparse.Namespace) -> float:
    import onnx
    from bench.networks.import_race import net_timer, onnxruntime_timer, openvino_timer, race
    from tests.peers.onnx_agreement import random_weights

    trained = cfg.with_suffix(".weights")
    weights = trained if trained.exists() else random_weights(checker, cfg)
    channels, height, width = checker.info(cfg)["input"]
    photos = Path(tempfile.mkdtemp(dir=checker.folder))
    pixels = np.random.default_rng(0).integers(0, 256, (IMAGES, height, width, channels), np.uint8)
    for i, image in enumerate(pixels):
        write_ppm(photos / f"{i}.ppm", image)
    inputs = [image[None].transpose(0, 3, 1, 2) / np.float32(255) for image in pixels]

    ours, exported = checker.folder / "model.int8", checker.folder / "model.onnx"
    checker.call("quantize", cfg, weights, ours, "--data", photos, "--max-drop=100")
    checker.call("export", cfg, weights, exported)
    graph = onnx.load(exported)
    graph.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 1
    onnx.save(graph, exported)
    timers = {"net int8": net_timer(checker, args, cfg, ours),
              "net float32": net_timer(checker, args, cfg, weights),
              "onnxruntime": onnxruntime_timer(quantize_for_onnxruntime(exported, inputs), inputs[0], args),
              "openvino": openvino_timer(quantize_for_openvino(exported, inputs), inputs[0], args)}
    return race(cfg.stem, timers, args.rounds, unranked="net float32")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("net", help="the program to time")
    parser.add_argument("cfgs", nargs="*", type=Path, default=CFGS, help="default: four of the bundled ones")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--seconds", type=float, default=1.0, help="of timing per contestant and round")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--at-least", type=float, default=0.0, help="exit 1 below this speed-up over the best peer")
    args = parser.parse_args()
    if missing := [name for name in ("nncf", "onnx", "onnxruntime", "openvino") if not importlib.util.find_spec(name)]:
        print(f"The int8 race is left out, because this Python lacks {', '.join(missing)}", file=sys.stderr)
        return int(args.at_least > 0)
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        ratios = [race_cfg(Checker(args.net, Path(folder)), cfg, args) for cfg in args.cfgs]
    return int(min(ratios) < args.at_least)


if __name__ == "__main__":
    sys.exit(main())
