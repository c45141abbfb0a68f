"""Race masks, keypoints or turned boxes against Ultralytics's YOLO11n, both from scratch and at 320x320.

YOLO11n trains for --minutes, as in ultralytics_race.py. Dusknet trains cfg/detector.cfg for a third of that time.
`net valid` scores the last weights of both, of which YOLO11n's are imported from its ONNX export.

For masks, both programs then run that same model at 640x640, from a photo's file to arrays of the photo's size.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import dusknet
import torch
from ultralytics import YOLO

CFG = Path(__file__).resolve().parents[2] / "cfg/detector.cfg"
TASKS = {"masks": ("seg", "mask_map"), "keypoints": ("pose", "keypoint_map"), "rotated": ("obb", "rotated_map")}


def call(args: argparse.Namespace, *words: str | Path) -> str:
    return subprocess.run([args.net, *words, "--data", args.data, f"--threads={args.threads}", "--device=cpu"],
                          text=True, capture_output=True, check=True).stdout


def report(args: argparse.Namespace, name: str, seconds: float, epochs: int, *model: str | Path) -> None:
    scores, key = json.loads(call(args, "valid", *model, "--json")), TASKS[args.task][1]
    print(f"{name:12}{seconds:5.0f} s {epochs:4} epochs  mAP50 {scores[key + '50']:.1%}  mAP50-95 {scores[key]:.1%}",
          flush=True)


def train_peer(args: argparse.Namespace, folder: Path) -> Path:
    model = YOLO(f"yolo11n-{TASKS[args.task][0]}.yaml")
    model.add_callback("on_train_epoch_start", lambda _: torch.set_num_threads(args.threads))
    start = time.monotonic()
    model.train(data=args.data, time=args.minutes / 60, imgsz=320, batch=8, nbs=8, device="cpu", pretrained=False,
                cache="ram", val=False, plots=False, amp=False, project=folder)
    seconds = time.monotonic() - start
    graph = YOLO(model.trainer.last).export(format="onnx", simplify=False)
    report(args, "YOLO11n", seconds, model.trainer.epoch + 1, graph)
    return Path(model.trainer.last)


def train_ours(args: argparse.Namespace, folder: Path) -> None:
    def train(epochs: int) -> float:
        start = time.monotonic()
        call(args, "train", CFG, "--task", args.task, "--out", folder, f"--set=epochs={epochs}")
        return time.monotonic() - start

    epochs = int(0.95 * 60 * args.minutes / 3 * 8 / train(8))
    report(args, "Dusknet", train(epochs), epochs, folder / "detector.cfg", folder / "detector_final.weights")


def race_masks(weights: Path, photos: list[Path], threads: int) -> None:
    def median_ms(masks_in: Callable[[Path], object]) -> float:
        def timed(photo: Path) -> float:
            start = time.perf_counter()
            masks_in(photo)
            return 1000 * (time.perf_counter() - start)

        return statistics.median(map(timed, photos))

    graph = YOLO(weights).export(format="onnx", imgsz=640, simplify=False)
    ours = dusknet.load(graph, threads=threads)
    contestants: dict[str, Callable[[Path], object]] = {
        "Dusknet": lambda photo: [one.mask for one in ours.predict(photo)]}
    compiled = YOLO(weights).export(format="openvino", imgsz=640)
    for name, source in ("PyTorch", weights), ("ONNX Runtime", graph), ("OpenVINO", compiled):
        def masks_in(photo: Path, peer: YOLO = YOLO(source, task="segment")) -> object:  # noqa: B008
            torch.set_num_threads(threads)
            return peer.predict(photo, imgsz=640, iou=0.45, retina_masks=True, rect=False)[0].masks

        contestants[name] = masks_in
    rounds = [{name: median_ms(run) for name, run in contestants.items()} for _ in range(3)]
    for name in contestants:
        print(f"{name:14}{statistics.median(one[name] for one in rounds):6.1f} ms from a photo to its masks")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("net")
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("data", type=Path, help="a data.yaml, with valid/images beside it")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--keep", type=Path, help="a folder for the runs")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        weights = train_peer(args, args.keep or Path(folder))
        train_ours(args, args.keep or Path(folder))
        if args.task == "masks":
            race_masks(weights, sorted(args.data.parent.glob("valid/images/*")), args.threads)


if __name__ == "__main__":
    main()
