"""Check [segment] and [multilabel] against float64 PyTorch.

A small network takes one step on random pictures. Its loss and each weight's change must be those of autograd, and its
mIoU must be that of a plain count on PyTorch's interpolated scores.
"""

from __future__ import annotations

import argparse
import csv
import json
import struct
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from tests.peers.checks import Checker, relative_error, write_ppm
from torch import Tensor

SAMPLES, CLASSES = 5, 4
NET = f"[net] width=12 height=8 channels=3 batch={SAMPLES} max_batches=1 learning_rate=1 decay=0 antialias=1"


def mask_loss(logits: Tensor, masks: Tensor) -> Tensor:
    counts = (masks != 255)[:, None]
    p = logits.softmax(1) * counts
    truth = F.one_hot(masks.clamp(max=CLASSES - 1), CLASSES).movedim(3, 1) * counts
    dice = (2 * (p * truth).sum((0, 2, 3)) + 1) / ((p + truth).sum((0, 2, 3)) + 1)
    return F.cross_entropy(logits, masks, ignore_index=255) + (1 - dice[truth.sum((0, 2, 3)) > 0]).mean()


def scores_of(parameters: Tensor, pixels: np.ndarray) -> Tensor:
    biases, weights = parameters.split([CLASSES, 3 * CLASSES])
    return F.conv2d(torch.tensor(pixels / 255).movedim(3, 1), weights.view(CLASSES, 3, 1, 1), biases)


def check_step(checker: Checker, name: str, ending: str, pixels: np.ndarray,
               loss_of: Callable[[Tensor], Tensor]) -> None:
    """The set must be in the folder of that name, apart from its pictures."""
    folder = checker.folder / name
    for split in "train", "valid":
        for i, picture in enumerate(pixels):
            write_ppm(folder / split / f"{i}.ppm", picture)
    cfg, weights = checker.folder / f"{name}.cfg", checker.folder / f"{name}.weights"
    cfg.write_text("\n".join(f"{NET} [conv] filters={CLASSES} activation=linear {ending}".split()))
    before = np.random.default_rng(1).uniform(-2, 2, 4 * CLASSES).astype("<f4")
    weights.write_bytes(struct.pack("<3iq", 0, 2, 0, 0) + before.tobytes())
    checker.call("train", cfg, weights, "--data", folder, "--out", checker.folder / "out")
    after = np.fromfile(checker.folder / f"out/{name}_final.weights", "<f4", offset=20)[:len(before)]
    row = next(csv.DictReader((checker.folder / f"out/{name}_log.csv").read_text().splitlines()))
    parameters = torch.tensor(before).double().requires_grad_()
    loss = loss_of(scores_of(parameters, pixels))
    checker.report(name, {
        "loss": relative_error(np.array(float(row["loss"])), loss.detach().numpy()),
        "gradient": relative_error(before - after, torch.autograd.grad(loss, parameters)[0].numpy())})


def check_miou(checker: Checker, pixels: np.ndarray, masks: np.ndarray) -> None:
    """With scores of half the pictures' size."""
    cfg, weights = checker.folder / "segment.cfg", checker.folder / "segment.weights"
    cfg.write_text(cfg.read_text().replace("[segment]", "[maxpool]\nstride=2\n[segment]"))
    scores = scores_of(torch.tensor(np.fromfile(weights, "<f4", offset=20)).double(), pixels)
    found = F.interpolate(F.max_pool2d(scores, 2), masks.shape[1:], mode="bilinear").argmax(1).numpy()[masks != 255]
    truth = masks[masks != 255]
    ious = [((found == c) & (truth == c)).sum() / ((found == c) | (truth == c)).sum() for c in np.unique(truth)]
    ours = json.loads(checker.call("valid", cfg, weights, "--data", checker.folder / "segment", "--json"))["miou"]
    checker.report("segment", {"mIoU": relative_error(np.array(ours), np.array(np.mean(ious)))}, 1e-6)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("net", nargs="?", default="./net")
    random = np.random.default_rng(0)
    pixels = random.integers(0, 256, (SAMPLES, 8, 12, 3), np.uint8)
    masks = random.choice(np.array([0, 0, 0, 1, 3, 255], np.uint8), pixels.shape[:3])
    labels = random.integers(0, 2, (SAMPLES, CLASSES))
    with tempfile.TemporaryDirectory() as folder:
        checker = Checker(parser.parse_args().net, Path(folder))
        for split in "train", "valid":
            for name in "segment", "multilabel":
                (checker.folder / name / split).mkdir(parents=True)
            for i, mask in enumerate(masks):
                (checker.folder / f"segment/{split}/{i}_mask.pgm").write_bytes(b"P5 12 8 255 " + mask.tobytes())
            rows = "".join(f"{i}.ppm,{','.join(map(str, row))}\n" for i, row in enumerate(labels))
            (checker.folder / f"multilabel/{split}/_classes.csv").write_text("file,a,b,c,d\n" + rows)
        check_step(checker, "segment", "[segment]", pixels, lambda x: mask_loss(x, torch.tensor(masks).long()))
        check_step(checker, "multilabel", "[avgpool] [multilabel]", pixels,
                   lambda x: CLASSES * F.binary_cross_entropy_with_logits(
                       x.mean((2, 3)), torch.tensor(labels).double()))
        check_miou(checker, pixels, masks)
        return checker.finish()


if __name__ == "__main__":
    sys.exit(main())
