"""Race cfg/detector.cfg against Ultralytics's YOLO11n, both from scratch and at the same input size.

YOLO11n trains for --minutes, with its schedule fitted to that time. Dusknet trains with its cfg as it
is, and then again with as many epochs as fit in the same minutes. Each ends with its last weights,
which pycocotools scores on the validation split, at a threshold of 0.001 and suppression at 0.7.

YOLO11n keeps its defaults, except where they would slow it down here: it gets all cores, photos
cached in memory, no validation between epochs, and an update after each batch of 8.
"""

from __future__ import annotations

import argparse
import contextlib
import io
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from xml.etree import ElementTree

from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

CFG = Path(__file__).resolve().parents[2] / "cfg/detector.cfg"
THRESHOLD, OVERLAP, MOST_BOXES = 0.001, 0.7, 300
Found = list[tuple[int, int, float, list[float]]]  # the photo's number, class, probability and box


class Race:
    """Holds a Pascal VOC set, rewritten in the YOLO format that both programs read."""

    def __init__(self, voc: Path, folder: Path) -> None:
        self.folder = folder
        self.photos: list[Path] = []  # of the validation split
        self.truth: list[dict] = []
        self.names = sorted({name.text or "" for path in voc.glob("Annotations/*.xml")
                             for name in ElementTree.parse(path).findall("object/name")})
        for split in ("train", "val"):
            for kind in ("images", "labels"):
                (folder / kind / split).mkdir(parents=True)
            for stem in (voc / f"ImageSets/Main/{split}.txt").read_text().split():
                self.add_photo(voc, split, stem)
        self.data = folder / "data.yaml"
        self.data.write_text(json.dumps({"path": str(folder), "train": "images/train", "val": "images/val",
                                         "names": self.names}))

    def add_photo(self, voc: Path, split: str, stem: str) -> None:
        photo = self.folder / f"images/{split}/{stem}.jpg"
        photo.write_bytes((voc / f"JPEGImages/{stem}.jpg").read_bytes())
        root = ElementTree.parse(voc / f"Annotations/{stem}.xml")
        width, height = (float(root.findtext(f"size/{side}", "")) for side in ("width", "height"))
        lines = []
        for item in root.findall("object"):
            left, top, right, bottom = (float(item.findtext(f"bndbox/{edge}", ""))
                                        for edge in ("xmin", "ymin", "xmax", "ymax"))
            number, w, h = self.names.index(item.findtext("name", "")), right - left, bottom - top
            if w > 0 and h > 0:
                lines.append(f"{number} {(left + w / 2) / width} {(top + h / 2) / height} {w / width} {h / height}\n")
            if w > 0 and h > 0 and split == "val":
                self.truth.append({"id": len(self.truth) + 1, "image_id": len(self.photos), "category_id": number,
                                   "bbox": [left, top, w, h], "area": w * h, "iscrowd": 0})
        (self.folder / f"labels/{split}/{stem}.txt").write_text("".join(lines))
        self.photos += [photo] if split == "val" else []

    def report(self, name: str, seconds: float, epochs: int, found: Found) -> float:
        """Returns the mAP50-95."""
        with contextlib.redirect_stdout(io.StringIO()):
            truth = COCO()
            truth.dataset = {"info": {}, "images": [{"id": i} for i in range(len(self.photos))],
                             "categories": [{"id": i} for i in range(len(self.names))], "annotations": self.truth}
            truth.createIndex()
            results = [dict(zip(("image_id", "category_id", "score", "bbox"), one)) for one in found]
            scorer = COCOeval(truth, truth.loadRes(results), "bbox")
            scorer.evaluate()
            scorer.accumulate()
            scorer.summarize()
        print(f"{name:18}{seconds:5.0f} s {epochs:4} epochs  mAP50-95 {scorer.stats[0]:.1%}  "
              f"mAP50 {scorer.stats[1]:.1%}", flush=True)
        return scorer.stats[0]

    def run_peer(self, minutes: float, side: int) -> float:
        cores = len(os.sched_getaffinity(0))
        os.environ |= {"YOLO_OFFLINE": "1", "YOLO_VERBOSE": "false", "OMP_NUM_THREADS": str(cores)}
        import torch
        from ultralytics import YOLO

        model = YOLO("yolo11n.yaml")
        model.add_callback("on_train_epoch_start", lambda _: torch.set_num_threads(cores))
        start = time.monotonic()
        model.train(data=self.data, time=minutes / 60, imgsz=side, batch=8, nbs=8, device="cpu", pretrained=False,
                    cache="ram", val=False, plots=False, amp=False, project=self.folder / "runs")
        seconds, epochs = time.monotonic() - start, model.trainer.epoch + 1
        last = YOLO(model.trainer.last)
        found: Found = []
        for i, photo in enumerate(self.photos):
            rows = last.predict(photo, imgsz=side, conf=THRESHOLD, iou=OVERLAP, max_det=MOST_BOXES)[0].boxes.data
            found += [(i, int(number), score, [left, top, right - left, bottom - top])
                      for left, top, right, bottom, score, number in rows.tolist()]
        return self.report("YOLO11n", seconds, epochs, found)

    def run_ours(self, net: str, epochs: int) -> tuple[float, float]:
        """Returns the mAP50-95 and the seconds."""
        def call(*words: str | Path) -> str:
            return subprocess.run([net, *words, "--device=cpu"], text=True, capture_output=True, check=True).stdout

        out = self.folder / "backup"
        start = time.monotonic()
        call("train", CFG, "--data", self.data, "--out", out, f"--set=epochs={epochs}")
        seconds = time.monotonic() - start
        lines = call("test", out / "detector.cfg", out / "detector_final.weights", *self.photos, "--json",
                     f"--thresh={THRESHOLD}", f"--nms={OVERLAP}", f"--top={MOST_BOXES}").splitlines()
        found = [(i, one["class"], one["probability"], one["box"])
                 for i, line in enumerate(lines) for one in json.loads(line)["detections"]]
        return self.report("Dusknet", seconds, epochs, found), seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("net")
    parser.add_argument("data", type=Path, help="a Pascal VOC set, with lists named train and val")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--runs", nargs="+", choices=["peer", "short", "long"], default=["peer", "short", "long"])
    args = parser.parse_args()
    side, epochs = (int(re.findall(rf"(?m)^{key}=(\d+)", CFG.read_text())[0]) for key in ("width", "epochs"))
    budget = 60 * args.minutes
    with tempfile.TemporaryDirectory() as folder:
        race = Race(args.data, Path(folder))
        target = race.run_peer(args.minutes, side) if "peer" in args.runs else 0
        if args.runs == ["peer"]:
            return 0
        short, seconds = race.run_ours(args.net, epochs)
        long = race.run_ours(args.net, int(0.95 * epochs * budget / seconds))[0] if "long" in args.runs else short
    return int(short < target or seconds > budget / 3 or long <= target)


if __name__ == "__main__":
    sys.exit(main())
