"""Check the loss of [detr] against float64 PyTorch, with SciPy's matching and torchvision's GIoU.

A small network takes one step on random pictures, and the losses and each weight's change must be those of
autograd. With --fixed, it prints the values that tests/layers/detr_test.cpp holds.
"""

from __future__ import annotations

import argparse
import csv
import struct
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from scipy.optimize import linear_sum_assignment
from tests.peers.checks import Checker, relative_error, write_ppm
from torch import Tensor
from torchvision.ops import box_convert, box_iou, generalized_box_iou


def corners(boxes: Tensor) -> Tensor:
    return torch.as_tensor(box_convert(boxes, "cxcywh", "xyxy"))


@torch.no_grad()
def match(boxes: Tensor, logits: Tensor, objects: Tensor, softmax: bool) -> tuple[np.ndarray, np.ndarray]:
    """The matched queries of one image, and their objects. Each object is a row: a class, a centre and a size."""
    p = (logits.softmax(1) if softmax else logits.sigmoid())[:, objects[:, 0].long()]
    focal = 0.75 * p**2 * (1 - p + 1e-8).log() - 0.25 * (1 - p)**2 * (p + 1e-8).log()
    costs = (5 * torch.cdist(boxes, objects[:, 1:], p=1) + (-p if softmax else 2 * focal)
             - 2 * generalized_box_iou(corners(boxes), corners(objects[:, 1:])))
    queries, found = linear_sum_assignment(costs.numpy())
    return queries, found


def set_loss(boxes: Tensor, logits: Tensor, batch: list[Tensor], softmax: bool) -> Tensor:
    """The box, GIoU and class parts for one prediction, with the default weights."""
    classes = logits.shape[2] - softmax
    wanted = torch.full(logits.shape[:2], classes)
    ious = logits.new_zeros(logits.shape[:2])
    distance = giou = logits.new_zeros(())
    for sample, objects in enumerate(batch):
        queries, found = match(boxes[sample], logits[sample], objects, softmax)
        ours, truths = boxes[sample, queries], objects[found, 1:]
        wanted[sample, queries] = objects[found, 0].long()
        ious[sample, queries] = box_iou(corners(ours), corners(truths)).diag().detach()
        distance = distance + (ours - truths).abs().sum()
        giou = giou + (1 - generalized_box_iou(corners(ours), corners(truths)).diag()).sum()
    count = max(sum(map(len, batch)), 1)
    if softmax:
        of_classes = F.cross_entropy(logits.transpose(1, 2), wanted, logits.new_tensor([1] * classes + [0.1]))
    else:
        is_wanted = F.one_hot(wanted, classes + 1)[..., :-1]
        targets = is_wanted * ious[..., None]
        weights = targets + 0.75 * logits.detach().sigmoid()**2 * (1 - is_wanted)
        of_classes = F.binary_cross_entropy_with_logits(logits, targets, weights, reduction="sum") / count
    return torch.stack([5 * distance / count, 2 * giou / count, of_classes])


def step(parameters: Tensor, pixels: Tensor, batch: list[Tensor], softmax: bool) -> tuple[Tensor, Tensor]:
    """Each pixel is a query, and two pairs of 1x1 convolutions predict. Gives the loss's parts and the gradient."""
    parameters = parameters.clone().requires_grad_()
    filters = [4, 2 + softmax] * 2
    outputs = [F.linear(pixels, own[count:].view(count, 3), own[:count])
               for count, own in zip(filters, parameters.split([4 * count for count in filters]), strict=True)]
    parts = torch.stack([set_loss(outputs[i].sigmoid(), outputs[i + 1], batch, softmax) for i in (0, 2)]).sum(0)
    return parts.detach(), torch.autograd.grad(parts.sum(), parameters)[0]


def print_fixed_values() -> None:
    def patterned(count: int) -> Tensor:
        return (torch.arange(count, dtype=torch.float64) * 37 % 101) / 50 - 1

    batch = [torch.tensor(rows, dtype=torch.float64) for rows in (
        [[0, 0.53, 0.47, 0.3, 0.62], [1, 0.41, 0.55, 0.46, 0.36]], [[1, 0.1, 0.9, 0.1, 0.15]])]
    for softmax in (False, True):
        parts, gradient = step(patterned(48 + 8 * softmax), patterned(36).view(2, 6, 3), batch, softmax)
        print(*(", ".join(f"{value:.6f}" for value in values) for values in (parts, gradient[:24 + 4 * softmax])),
              sep="\n")


def check(checker: Checker, softmax: bool, counts: list[int]) -> None:
    """`counts` are those of each picture's objects, and there are 48 queries."""
    random = np.random.default_rng(sum(counts))
    folder = checker.folder / f"set{sum(counts)}{softmax}"
    pixels = random.integers(0, 256, (len(counts), 6, 8, 3), np.uint8)
    batch = [np.c_[np.arange(count) % 2, random.uniform(0.3, 0.7, (count, 2)), random.uniform(0.2, 0.6, (count, 2))]
             for count in counts]
    folder.mkdir()
    for i, objects in enumerate(batch):
        write_ppm(folder / f"{i}.ppm", pixels[i])
        np.savetxt(folder / f"{i}.txt", objects, "%d %.8f %.8f %.8f %.8f")
    (folder / "train.list").write_text("".join(f"{folder}/{i}.ppm\n" for i in range(len(counts))))
    (folder / "set.data").write_text(f"classes=2\ntrain={folder}/train.list\nvalid={folder}/train.list\n")
    pair = f"[route] layers=0 [conv] filters=4 [route] layers=0 [conv] filters={2 + softmax} activation=linear"
    words = (f"[net] width=8 height=6 channels=3 batch={len(counts)} max_batches=1 learning_rate=1 decay=0 "
             f"[activation] {pair} {pair} [detr] boxes=2,6 scores=4,8 scoring={'softmax' if softmax else 'sigmoid'}")
    (folder / "a.cfg").write_text("\n".join(words.split()))
    before = random.uniform(-1, 1, 48 + 8 * softmax).astype("<f4")
    (folder / "a.weights").write_bytes(struct.pack("<3iq", 0, 2, 0, 0) + before.tobytes())
    checker.call("train", folder / "a.cfg", folder / "a.weights", "--data", folder / "set.data",
                 "--out", folder / "out")
    after = np.fromfile(folder / "out/a_final.weights", "<f4", offset=20)
    row = next(csv.DictReader((folder / "out/a_log.csv").read_text().splitlines()))
    parts, gradient = step(torch.tensor(before).double(), torch.tensor(pixels / 255).flatten(1, 2),
                           [torch.tensor(objects) for objects in batch], softmax)
    logged = np.array([float(row[f"{part}_loss"]) for part in ("box", "giou", "class")])
    checker.report(f"{words.split()[-1]}, objects {counts} ", {
        "losses": relative_error(logged, parts.numpy()), "gradient": relative_error(before - after, gradient.numpy())})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("net", nargs="?", default="./net")
    parser.add_argument("--fixed", action="store_true")
    args = parser.parse_args()
    if args.fixed:
        print_fixed_values()
        return 0
    with tempfile.TemporaryDirectory() as folder:
        checker = Checker(args.net, Path(folder))
        for softmax in (False, True):
            for counts in ([3, 0, 7], [30, 48], [70, 2]):
                check(checker, softmax, counts)
        return checker.finish()


if __name__ == "__main__":
    sys.exit(main())
