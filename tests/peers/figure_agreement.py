"""Check the scores of masks and keypoints against pycocotools, those of turned boxes against Shapely, and imports of
Ultralytics' graphs against ONNX Runtime.

The bundled detector learns each task for a few epochs, so that its results are neither all right nor all wrong. Half
of the outlines are then given as polygons, and some objects as crowds or without keypoints.
"""

from __future__ import annotations

import argparse
import contextlib
import io
import json
import shutil
import sys
import tempfile
from pathlib import Path

import cv2
import dusknet
import numpy as np
import onnxruntime
import shapely
import torch
import ultralytics
from pycocotools import mask as rle
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from tests.peers.checks import Checker, relative_error

SCORED = {"masks": ("segm", "mask_map"), "keypoints": ("keypoints", "keypoint_map"), "rotated": ("bbox", "rotated_map")}


def vary_labels(truth: dict, task: str) -> None:
    random = np.random.default_rng(0)
    for i, one in enumerate(truth["annotations"]):
        pixels = rle.decode(rle.frPyObjects(one["segmentation"], *one["segmentation"]["size"]))
        one |= {"area": int(pixels.sum()) * 4, "iscrowd": int(i % 19 == 0 and task != "rotated"), "num_keypoints": 4}
        if task == "rotated":
            one["segmentation"] = [cv2.boxPoints(cv2.minAreaRect(cv2.findNonZero(pixels))).ravel().tolist()]
        elif i % 2:
            outline = max(cv2.findContours(pixels, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=len)
            one["segmentation"] = [(outline + random.uniform(0, 1, outline.shape)).round(2).ravel().tolist()]
        if i % 7 == 0:
            one |= {"keypoints": [0] * 12, "num_keypoints": 0}
        elif i % 3 == 0:
            one["keypoints"][2] = 0


class TurnedEval(COCOeval):
    def computeIoU(self, image: int, category: int) -> np.ndarray:  # noqa: N802
        def shapes(objects: list[dict]) -> np.ndarray:
            return np.array([shapely.Polygon(np.reshape(one["segmentation"], (4, 2))) for one in objects], object)

        found = shapes(sorted(self._dts[image, category], key=lambda one: -one["score"])[:100])[:, None]
        truths = shapes(self._gts[image, category])
        return shapely.area(shapely.intersection(found, truths)) / shapely.area(shapely.union(found, truths))


def as_coco(result: dusknet.Result) -> dict:
    if result.keypoints is not None:
        return {"keypoints": result.keypoints.ravel().tolist()}
    if result.corners is not None:
        return {"bbox": list(result.box or ()), "segmentation": [result.corners.ravel().tolist()]}
    return {"segmentation": rle.encode(np.asfortranarray(result.mask, np.uint8))}


def check_scores(checker: Checker, task: str) -> None:
    kind, key = SCORED[task]
    model = dusknet.load(dusknet.bundled("cfg/detector.cfg"))
    model.train(out=checker.folder / task, task=task, epochs=5, progress=False)
    folder = checker.folder / f"{task}-set"
    shutil.copytree(dusknet.bundled("data/digit-scenes/valid"), folder / "valid")
    labels = json.loads(Path(dusknet.bundled("data/digit-scenes/valid.json")).read_text())
    vary_labels(labels, task)
    (folder / "valid.json").write_text(json.dumps(labels))
    ours = model.validate(folder / "valid.json")
    found = [as_coco(one) | {"image_id": image["id"], "category_id": one.index + 1, "score": one.probability}
             for image in labels["images"] for one in model.predict(folder / image["file_name"], threshold=0.005)]
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO(folder / "valid.json")
        truth.dataset["info"] = {}
        scorer = (TurnedEval if task == "rotated" else COCOeval)(truth, truth.loadRes(found), kind)
        scorer.params.kpt_oks_sigmas = np.full(4, 0.067)
        scorer.evaluate()
        scorer.accumulate()
        scorer.summarize()
    errors = {"mAP50-95": abs(ours[key] - scorer.stats[0]), "mAP50": abs(ours[key + "50"] - scorer.stats[1])}
    checker.report(f"{key} of {ours[key]:.3f}", errors, 1e-3)


def check_import(checker: Checker, name: str) -> None:
    """With random weights, whose normalization has seen random pictures. Then our export of it is run too."""
    torch.manual_seed(0)
    peer = ultralytics.YOLO(f"{name}.yaml")
    for module in peer.model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1
            torch.nn.init.uniform_(module.weight, 0.2, 0.6)
    peer.model.train()(torch.rand(8, 3, 96, 128))
    with contextlib.chdir(checker.folder), contextlib.redirect_stdout(io.StringIO()):
        graph = checker.folder / peer.export(format="onnx", imgsz=(96, 128), simplify=False)
    x = np.random.default_rng(0).random((1, 3, 96, 128), np.float32)
    expected = onnxruntime.InferenceSession(graph).run(None, {"images": x})
    cfg, weights, _ = checker.import_model(graph)
    checker.call("export", cfg, weights, checker.folder / "ours.onnx", "--force")
    exported = onnxruntime.InferenceSession(checker.folder / "ours.onnx").run(None, {"input": x})
    cells = checker.run(cfg, weights, x)[:, :, 0]
    errors = {"export": relative_error(exported[0], cells),
              "cells": max(relative_error(cells[:, rows], expected[0][:, rows]) for rows in (slice(4), slice(4, None)))}
    if len(expected) > 1:
        errors["prototypes"] = relative_error(exported[1], expected[1])
    checker.report(name, errors)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("net", nargs="?", default="./net")
    with tempfile.TemporaryDirectory() as folder:
        checker = Checker(str(Path(parser.parse_args().net).resolve()), Path(folder))
        for family in "yolov8n", "yolo11n", "yolo26n":
            for task in "seg", "pose", "obb":
                check_import(checker, f"{family}-{task}")
        for task in SCORED:
            check_scores(checker, task)
        return checker.finish()


if __name__ == "__main__":
    sys.exit(main())
