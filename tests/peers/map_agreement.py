"""Check the mAP of `net valid` against pycocotools, and against the PASCAL VOC procedure in NumPy.

A small detector with random weights looks at noise, and with --model a trained one looks at pieces of
photos. The labels are some of a detector's own boxes, moved at random, and some that it never finds; so
there are hits, near misses, repeats and missed objects. It needs numpy, pillow and pycocotools.
"""

from __future__ import annotations

import argparse
import contextlib
import io
import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tests.peers.checks import Checker, iou, write_ppm
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

CLASSES, IMAGES, FILTERS, STRIDE = 4, 60, 16, 16
OUTPUTS = 2 * (CLASSES + 5)
CFG = f"""channels=3 [convolutional] filters={FILTERS} size={STRIDE} stride={STRIDE} activation=leaky
    [convolutional] filters={OUTPUTS} activation=linear [yolo] classes={CLASSES} num=2 anchors=12,20,24,14"""
COCO_TOLERANCE = 0.001

Rows = list[np.ndarray]  # for each image: class, probability, left, top, width and height


@dataclass
class Case:
    """A detector, its boxes on a folder of images, and the labels that they are scored against."""

    checker: Checker
    model: tuple[Path, Path]
    images: list[Path]
    detections: Rows
    labels: Rows
    difficult: Rows

    def valid(self, *options: str) -> dict:
        data = self.images[0].with_name("set.data")
        return json.loads(self.checker.call("valid", *self.model, "--data", data, "--json", *options))


def write_random_model(folder: Path, side: int, random: np.random.Generator) -> tuple[Path, Path]:
    cfg, weights = folder / "detector.cfg", folder / "detector.weights"
    cfg.write_text("\n".join(f"[net] width={side} height={side} {CFG}".split()))
    window = 3 * STRIDE**2
    first = random.normal(0, 4 / window**0.5, (FILTERS, window))
    arrays = [-first.sum(1) / 2, first, np.zeros(OUTPUTS), random.normal(0, 0.2, (OUTPUTS, FILTERS))]
    header = np.array([0, 2, 0, 0, 0], "<i4")
    weights.write_bytes(header.tobytes() + b"".join(array.astype("<f4").tobytes() for array in arrays))
    return cfg, weights


def write_noise(folder: Path, side: int, random: np.random.Generator) -> list[Path]:
    images = [folder / f"{i:03}.ppm" for i in range(IMAGES)]
    for image in images:
        write_ppm(image, random.integers(0, 256, (side, side, 3), np.uint8))
    return images


def write_crops(folder: Path, photos: list[Path], random: np.random.Generator) -> list[Path]:
    images = [folder / f"{i:03}.ppm" for i in range(IMAGES)]
    for i, image in enumerate(images):
        photo = Image.open(photos[i % len(photos)]).convert("RGB")
        corners = (random.uniform(0, 0.2, 4) + [0, 0, 0.8, 0.8]) * np.tile(photo.size, 2)
        write_ppm(image, np.asarray(photo.crop(tuple(corners))))
    return images


def detect(checker: Checker, model: tuple[Path, Path], images: list[Path]) -> Rows:
    printed = checker.call("test", *model, *images, "--json", "--thresh=0.005")
    detections = []
    for image, line in zip(images, printed.splitlines(), strict=True):
        size = np.tile(Image.open(image).size, 2)
        rows = [[one["class"], one["probability"], *(one["box"] / size)] for one in json.loads(line)["detections"]]
        detections.append(np.array(rows).reshape(-1, 6))
    return detections


def write_labels(images: list[Path], detections: Rows, share: float, random: np.random.Generator) -> Rows:
    """`share` scales the chance that a detection becomes a label. Class 3 gets no objects."""
    labels = []
    for image, found in zip(images, detections, strict=True):
        rows = found[(random.random(len(found)) < share * found[:, 1]) & (found[:, 0] != 3)].copy()
        rows[:, 2:] += random.normal(0, 0.07, (len(rows), 4)) * np.tile(rows[:, 4:], 2)
        rows = np.vstack([rows, [random.integers(3), 1, *random.uniform(0.1, 0.5, 4)]])
        centred = np.column_stack([rows[:, 0], rows[:, 2:4] + rows[:, 4:] / 2, rows[:, 4:]])
        valid = ((rows[:, 2:4] > 0) & (rows[:, 2:4] + rows[:, 4:] < 1)).all(1)
        np.savetxt(image.with_suffix(".txt"), centred[valid], "%d %.8f %.8f %.8f %.8f")
        labels.append(rows[valid])
    return labels


def make_case(checker: Checker, model: tuple[Path, Path], images: list[Path], has_difficult: bool,
              random: np.random.Generator) -> Case:
    folder = images[0].parent
    detections = detect(checker, model, images)
    labels = write_labels(images, detections, 1, random)
    lists = {"valid": images}
    difficult = [rows[:0] for rows in labels]
    if has_difficult:
        lists["difficult"] = [image.with_stem(f"difficult-{image.stem}") for image in images]
        difficult = write_labels(lists["difficult"], detections, 0.3, random)
    for key, paths in lists.items():
        (folder / f"{key}.list").write_text("\n".join(map(str, paths)))
    (folder / "set.data").write_text("\n".join(f"{key}={folder / key}.list" for key in lists))
    print(f"{folder.name}: {sum(map(len, detections))} detections and {sum(map(len, labels))} objects")
    return Case(checker, model, images, detections, labels, difficult)


def average_precision(detections: Rows, labels: Rows, number: int, least_iou: float, points: int) -> float:
    truths = [rows[rows[:, 0] == number, 2:] for rows in labels]
    objects = sum(map(len, truths))
    ranked = sorted((-row[1], image, *row[2:]) for image, rows in enumerate(detections) for row in rows
                    if row[0] == number)
    claimed: set[tuple[int, int]] = set()
    hits = []
    for _, image, *box in ranked:
        overlaps = iou(np.array(box), truths[image])
        if len(overlaps) and overlaps.max() > least_iou:
            claimed.add((image, int(overlaps.argmax())))
        hits.append(len(claimed))
    if not objects:
        return np.nan
    recall, precision = np.array(hits) / objects, np.array(hits) / np.arange(1, len(hits) + 1)
    if points:
        return float(np.mean([precision[recall >= i / (points - 1)].max(initial=0) for i in range(points)]))
    return float(np.diff(recall, prepend=0) @ np.maximum.accumulate(precision[::-1])[::-1])


def worst_class(ours: dict, key: str, expected: np.ndarray) -> float:
    """A class without objects must have no value on either side."""
    found = np.array([one[key] for one in ours["classes"]], float)
    return float(np.abs(np.nan_to_num(found, nan=-1) - np.nan_to_num(expected, nan=-1)).max())


def check_darknet_rule(case: Case) -> None:
    for least_iou, points in ((0.5, 0), (0.75, 0), (0.5, 11), (0.3, 101)):
        options = f"--iou={least_iou}", f"--points={points}"
        ours = case.valid(*options)
        theirs = np.array([average_precision(case.detections, case.labels, number, least_iou, points)
                           for number in range(len(ours["classes"]))])
        errors = {"mAP": abs(ours["map"] - np.nanmean(theirs)), "AP": worst_class(ours, "ap", theirs)}
        case.checker.report(f"{' '.join(options)}: {ours['map']:.4f}", errors, 1e-6)


def coco_records(rows: Rows, **fields: float) -> list[dict]:
    return [{"image_id": image, "category_id": int(row[0]), "score": row[1], "bbox": list(row[2:]), **fields}
            for image, of_image in enumerate(rows) for row in of_image]


def coco_precisions(case: Case, classes: int) -> np.ndarray:
    """By IoU and class, with NaN for a class without objects."""
    # The area serves only to choose objects, and one outside every range of sizes is ignored.
    objects = coco_records(case.labels, iscrowd=0, area=1) + coco_records(case.difficult, iscrowd=0, area=-1)
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO()
        truth.dataset = {"info": {}, "images": [{"id": i} for i in range(len(case.images))],
                         "categories": [{"id": i} for i in range(classes)],
                         "annotations": [{"id": i + 1, **one} for i, one in enumerate(objects)]}
        truth.createIndex()
        evaluation = COCOeval(truth, truth.loadRes(coco_records(case.detections)), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
    precisions = evaluation.eval["precision"][..., 0, -1].mean(1)  # all sizes, and 100 detections
    return np.where(precisions < 0, np.nan, precisions)


def check_coco_rule(case: Case) -> None:
    usual, ours = case.valid(), case.valid("--coco")
    theirs = coco_precisions(case, len(ours["classes"]))
    errors = {"map": max(abs(run["map"] - np.nanmean(theirs)) for run in (usual, ours)),
              "map50": abs(ours["map50"] - np.nanmean(theirs[0])),
              "ap": worst_class(ours, "ap", theirs[0]), "ap50_95": worst_class(ours, "ap50_95", theirs.mean(0))}
    case.checker.report(f"--coco: {ours['map50']:.4f} and {ours['map']:.4f}", errors, COCO_TOLERANCE)


def check(checker: Checker, trained: list[Path] | None) -> None:
    random = np.random.default_rng(0)
    # The larger input gives more than COCO's 100 detections of a class.
    for name, side, has_difficult in (("noise", 64, False), ("difficult", 64, True), ("dense", 160, False)):
        folder = checker.folder / name
        folder.mkdir()
        model = write_random_model(folder, side, random)
        case = make_case(checker, model, write_noise(folder, side, random), has_difficult, random)
        if name == "noise":
            check_darknet_rule(case)
        check_coco_rule(case)
    if trained:
        cfg, weights, photos = trained
        folder = checker.folder / "photos"
        folder.mkdir()
        images = write_crops(folder, sorted(photos.glob("*.jpg")), random)
        case = make_case(checker, (cfg, weights), images, False, random)
        check_darknet_rule(case)
        check_coco_rule(case)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("net", help="the program to check")
    parser.add_argument("--model", nargs=3, type=Path, metavar=("CFG", "WEIGHTS", "PHOTOS"),
                        help="a trained detector of over 3 classes, and a folder of .jpg photos for it")
    args = parser.parse_args()
    if args.model and not any(args.model[2].glob("*.jpg")):
        parser.error(f"{args.model[2]} holds no .jpg photos")
    with tempfile.TemporaryDirectory() as folder:
        checker = Checker(args.net, Path(folder))
        check(checker, args.model)
    return checker.finish()


if __name__ == "__main__":
    sys.exit(main())
