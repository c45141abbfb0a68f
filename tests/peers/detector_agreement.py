"""Check that one training step of a small detector changes its weights as AlexeyAB's Darknet does."""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from tests.peers.checks import Checker, relative_error, write_ppm

TOLERANCE = 0.01  # of the largest change in each array
SIDE = 64
CLASSES = 3
HIDDEN = 12
HEADER_BYTES = 20

# Class, centre and size. The second and third share a cell with the first, and the last is tiny.
OBJECTS = [
    (0, 0.53, 0.47, 0.22, 0.16),
    (0, 0.55, 0.45, 0.26, 0.19),
    (2, 0.54, 0.46, 0.24, 0.2),
    (1, 0.3, 0.66, 0.5, 0.62),
    (2, 0.81, 0.19, 0.13, 0.3),
    (1, 0.136, 0.115, 0.022, 0.02),
]
FIRST_ALONE = [OBJECTS[0], *OBJECTS[3:]]  # for cases that depend on their order, which Darknet shuffles

ANCHORS = "num=5 anchors=7,9,15,12,12,20,30,34,50,44"
YOLO_V4 = "iou_loss=ciou iou_normalizer=0.07 iou_thresh=0.213 scale_x_y=1.1 max_delta=5 ignore_thresh=0.3"
YOLO_V7 = "iou_loss=ciou new_coords=1 scale_x_y=2 iou_thresh=0.2 objectness_smooth=1 obj_normalizer=0.4"
REGION = "object_scale=5 coord_scale=2 class_scale=1.5 noobject_scale=0.5 thresh=0.3"


def list_cases() -> list[tuple[str, str, list]]:
    """The section, its keys, and the objects."""
    cases = [
        ("yolo", f"iou_loss={loss} new_coords={new}", OBJECTS)
        for loss in ("mse", "iou", "giou", "diou", "ciou")
        for new in (0, 1)
    ]
    cases += [
        ("yolo", YOLO_V4, OBJECTS),
        ("yolo", f"{YOLO_V7} ignore_thresh=0.3 max_delta=2", OBJECTS),
        ("yolo", "truth_thresh=0.4 iou_loss=giou", FIRST_ALONE),
        ("yolo", "truth_thresh=0.4 objectness_smooth=1", FIRST_ALONE),
        ("yolo", "focal_loss=1", FIRST_ALONE),
        ("yolo", "label_smooth_eps=0.2", OBJECTS),
        ("yolo", "counters_per_class=50,10,20 cls_normalizer=0.5 max_delta=4", FIRST_ALONE),
    ]
    cases += [("yolo", f"iou_thresh=0.3 iou_thresh_kind={kind}", OBJECTS) for kind in ("giou", "diou", "ciou")]
    cases += [
        ("region", f"{REGION} {keys}", FIRST_ALONE)
        for keys in ("softmax=1 bias_match=1", "softmax=1 rescore=1", "softmax=1 focal_loss=1", "softmax=0")
    ]
    return cases


def describe_network(section: str, keys: str) -> tuple[str, list[int]]:
    """A cfg, and the lengths of its arrays."""
    activation = "logistic" if "new_coords=1" in keys else "linear"
    words = (
        f"[net] width={SIDE} height={SIDE} channels=3 batch=2 subdivisions=1 max_batches=1 learning_rate=0.01 "
        f"momentum=0.9 decay=0.0005 flip=0 [convolutional] filters={HIDDEN} size=8 stride=8 activation=leaky "
    )
    lengths = [HIDDEN, HIDDEN * 3 * 8 * 8]
    heads = [(3, f"{ANCHORS} mask=0,1,2"), (2, f"{ANCHORS} mask=3,4")]
    if section == "region":
        heads = [(3, "num=3 anchors=0.8,1.1,2,1.5,4,4.5")]
    for number, (anchors, head) in enumerate(heads):
        filters = anchors * (5 + CLASSES)
        # On a CPU, Darknet's convolution replaces its input's gradient where it should add to it.
        # With a route before each, no gradient is lost that way.
        words += "[route] layers=0 " + ("[maxpool] size=2 stride=2 " if number else "")
        words += f"[convolutional] filters={filters} size=1 activation={activation} "
        words += f"[{section}] classes={CLASSES} jitter=0 {head} {keys} "
        lengths += [filters, filters * HIDDEN]
    return words.replace(" ", "\n"), lengths


def compare(darknet: Path, checker: Checker, section: str, keys: str, objects: list) -> None:
    folder = checker.folder
    random = np.random.default_rng(1)
    cfg, lengths = describe_network(section, keys)
    start = np.concatenate([random.normal(0, 0.4 if n < 1000 else 0.1, n) for n in lengths]).astype("<f4")
    (folder / "a.cfg").write_text(cfg)
    (folder / "a.weights").write_bytes(np.array([0, 2, 0, 0, 0], "<i4").tobytes() + start.tobytes())
    # Darknet draws its images at random, so both are the same.
    pixels = random.integers(0, 256, (SIDE, SIDE, 3), np.uint8)
    for name in "12":
        write_ppm(folder / f"{name}.ppm", pixels)
        (folder / f"{name}.txt").write_text("".join(" ".join(map(str, row)) + "\n" for row in objects))
    (folder / "list.txt").write_text(f"{folder}/1.ppm\n{folder}/2.ppm\n")
    (folder / "a.data").write_text(
        f"classes={CLASSES}\ntrain={folder}/list.txt\nvalid={folder}/list.txt\nbackup={folder}\n"
    )

    def changes() -> list[np.ndarray]:
        final = folder / "a_final.weights"
        values = np.fromfile(final, "<f4", offset=HEADER_BYTES)
        final.unlink()
        return np.split(values - start, np.cumsum(lengths)[:-1])

    line = ["detector", "train", *(str(folder / f"a.{kind}") for kind in ("data", "cfg", "weights")), "-dont_show"]
    subprocess.run([darknet, *line], cwd=folder, capture_output=True, check=True)
    theirs = changes()
    checker.call(*line)
    error = max(relative_error(found, expected) for found, expected in zip(changes(), theirs, strict=True))
    checker.report(f"[{section}] {keys}  ", {"error": error}, TOLERANCE)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("net")
    parser.add_argument("darknet", type=Path, help="AlexeyAB's program")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        checker = Checker(args.net, Path(folder))
        for case in list_cases():
            compare(args.darknet.resolve(), checker, *case)
        return checker.finish()


if __name__ == "__main__":
    sys.exit(main())
