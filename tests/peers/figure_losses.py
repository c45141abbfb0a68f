"""Check the losses of masks, keypoints and turned boxes against float64 PyTorch.

A small detector takes one step on random pictures. Each part of its loss, and each weight's change, must be those of
autograd on the formulas in the manual.
"""

from __future__ import annotations

import argparse
import csv
import json
import math
import struct
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from tests.peers.anchor_free_loss import Cells, assign, complete_iou, middle_of, sides_of
from tests.peers.checks import Checker, relative_error, write_ppm
from torch import Tensor

SAMPLES, SIDE, CELL, SIGMAS = 3, 48, 4, (0.05, 0.1)
KEYS = {"cells_for_object": "5", "beta": "2"}
HEADS = {"masks": ("masks=figures prototypes=prototypes", 3), "keypoints": ("keypoints=figures sigmas=0.05,0.1", 6),
         "rotated": ("angles=figures", 4), "rotated about cells": ("angles=figures", 1)}


@dataclass
class Thing:
    edges: Tensor
    mask: np.ndarray
    keypoints: Tensor  # x, y and visibility
    turned: Tensor  # centre, width, height and angle

    @staticmethod
    def draw(random: np.random.Generator) -> Thing:
        left, top, width, height = *random.integers(6, 20, 2), *random.integers(9, 22, 2)
        mask = np.zeros((SIDE, SIDE), bool)
        mask[top:top + height, left:left + width] = True
        mask[top + 2:top + 6, left + 3:left + width] = False
        points = np.c_[random.uniform(8, 40, (2, 2)), [2, random.integers(0, 3)]]
        turned = [*random.uniform(18, 30, 2), *random.uniform(8, 22, 2), random.uniform(-3, 3)]
        edges = torch.tensor([left, top, left + width, top + height]).double() + 0.07  # off the cells' centres
        return Thing(edges, mask, torch.tensor(points), torch.tensor(turned).double())

    def annotation(self, is_turned: bool) -> dict:
        edges = np.flatnonzero(np.diff(self.mask.T.ravel(), prepend=False, append=True))
        runs = {"size": [SIDE, SIDE], "counts": np.diff(edges, prepend=0).tolist()}
        return {"category_id": 1, "bbox": [*self.edges[:2].tolist(), *sides_of(self.edges).tolist()], "area": 150,
                "keypoints": self.keypoints.ravel().tolist(),
                "segmentation": [corners_of(self.turned).ravel().tolist()] if is_turned else runs}


def turn(offsets: Tensor, angle: Tensor) -> Tensor:
    return torch.view_as_real(torch.view_as_complex(offsets.contiguous()) * torch.exp(1j * angle))


def corners_of(box: Tensor) -> Tensor:
    return box[:2] + turn(torch.tensor([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * box[2:4] / 2, box[4])


def gaussian_distance(a: Tensor, b: Tensor) -> Tensor:
    def covariance(box: Tensor) -> Tensor:
        cos, sin = box[..., 4].cos(), box[..., 4].sin()
        rotation = torch.stack([cos, -sin, sin, cos], -1).unflatten(-1, (2, 2))
        return rotation @ torch.diag_embed(box[..., 2:4].square() / 12) @ rotation.mT

    mean, offset = (covariance(a) + covariance(b)) / 2, (a[..., :2] - b[..., :2])[..., None]
    distance = ((offset.mT @ mean.inverse() @ offset)[..., 0, 0] / 8
                + (mean.det() / (covariance(a).det() * covariance(b).det()).sqrt()).log() / 2)
    return (1.0001 - torch.exp(-distance)).sqrt()


def turn_boxes(edges: Tensor, numbers: Tensor, centres: Tensor) -> Tensor:
    if numbers.shape[1] == 1:
        return torch.cat([centres + turn(middle_of(edges) - centres, numbers[:, 0]), sides_of(edges), numbers], 1)
    long, square = torch.view_as_complex(numbers.contiguous().view(-1, 2, 2)).unbind(1)
    angle = (square + long * long + 1e-6).angle() / 4
    share = (long * torch.exp(-2j * angle)).real.sigmoid()
    sides = sides_of(edges).sum(1) / (angle.cos() + angle.sin().abs())
    return torch.cat([middle_of(edges), torch.stack([sides * share, sides * (1 - share), angle], 1)], 1)


def mask_loss(coefficients: Tensor, prototypes: Tensor, thing: Thing) -> Tensor:
    low, sides = thing.edges[:2], sides_of(thing.edges)
    columns, rows = (low[:, None] + (torch.arange(56) + 0.5) / 56 * sides[:, None]).long()
    cells = torch.tensor(thing.mask).double()[rows][:, columns]
    step = SIDE / prototypes.shape[1]
    middles = (torch.arange(prototypes.shape[1]).double() + 0.5) * step
    places = torch.stack(torch.meshgrid(middles, middles, indexing="xy"), 2)
    shares = (places - low) / sides
    wanted = F.grid_sample(cells[None, None], 2 * shares[None] - 1, padding_mode="border", align_corners=False)[0, 0]
    wanted = wanted * ((shares >= 0) & (shares <= 1)).all(2)
    counts = ((places >= low - step) & (places < low + sides + step)).all(2)
    logits = torch.einsum("p,pyx->yx", coefficients, prototypes)
    return F.binary_cross_entropy_with_logits(logits[counts], wanted[counts])


def keypoint_loss(numbers: Tensor, centre: Tensor, thing: Thing) -> Tensor:
    numbers, is_labelled = numbers.view(-1, 3), thing.keypoints[:, 2] > 0
    errors = (centre + 2 * CELL * numbers[:, :2] - thing.keypoints[:, :2]).square().sum(1) / (
        8 * 150 * torch.tensor(SIGMAS).double().square())
    return ((1 - torch.exp(-errors) + (errors + 1e-4).sqrt() / 4)[is_labelled].mean()
            + F.binary_cross_entropy_with_logits(numbers[:, 2], is_labelled.double()) / 10)


def angle_loss(numbers: Tensor, found: Tensor, truth: Tensor) -> Tensor:
    long, square = (truth[2] / truth[3]).log() * torch.exp(2j * truth[4]), torch.exp(4j * truth[4])
    direct = (1 - torch.cos(4 * (found[4] - truth[4])) if len(numbers) == 1
              else (numbers - torch.view_as_real(torch.stack([long, square])).ravel()).square().sum())
    return gaussian_distance(found, truth) + direct / 4


def upright_goal(truth: Tensor, found: Tensor, centre: Tensor) -> Tensor:
    """What a box that is turned about its cell should be before that."""
    quarters = torch.round((found[4].detach() - truth[4]) / (math.pi / 2))
    middle = centre + turn(truth[:2] - centre, -truth[4] - quarters * math.pi / 2)
    sides = truth[2:4].flip(0) if quarters % 2 else truth[2:4]
    return torch.cat([middle - sides / 2, middle + sides / 2])


def loss_of(kind: str, layers: list[Tensor], batch: list[list[Thing]]) -> Tensor:
    """The box's part, the class's and the figure's."""
    boxes, scores, figures, prototypes = layers
    cells = Cells.of([boxes], [scores], [], (3, SIDE, SIDE))
    wanted, parts = torch.zeros_like(cells.probabilities), []
    for sample, things in enumerate(batch):
        numbers, edges = figures[sample].flatten(1).T, cells.edges()[sample]
        truths, own = torch.stack([one.edges for one in things]), None
        if kind.startswith("rotated"):
            turned = torch.stack([one.turned for one in things])
            truths = torch.stack([torch.cat(tuple(corners_of(one).aminmax(dim=0))) for one in turned])
            found = turn_boxes(edges.detach(), numbers, cells.centres)
            within = turn(cells.centres - turned[:, None, :2], -turned[:, 4:]).abs() <= turned[:, None, 2:4] / 2
            own = (1 - gaussian_distance(found, turned[:, None])).clamp(0), within.all(2)
        owners, qualities = assign(KEYS, cells, sample, (torch.zeros(len(things), dtype=torch.long), truths), own)
        wanted[sample, :, 0] = qualities
        for cell in qualities.nonzero()[:, 0]:
            thing, centre, goal = things[owners[cell]], cells.centres[cell], truths[owners[cell]]
            if kind == "masks":
                figure = 12 * mask_loss(numbers[cell], prototypes[sample], thing)
            elif kind == "keypoints":
                figure = 12 * keypoint_loss(numbers[cell], centre, thing)
            else:
                figure = 8 * angle_loss(numbers[cell], found[cell], thing.turned)
                goal = goal if kind == "rotated" else upright_goal(thing.turned, found[cell], centre)
            parts.append(qualities[cell] * torch.stack([12 * (1 - complete_iou(edges[cell], goal)), figure]))
    box, figure = torch.stack(parts).sum(0)
    classes = F.binary_cross_entropy(cells.probabilities, wanted, reduction="sum")
    return torch.stack([box, classes, figure]) / wanted.sum().clamp(1)


def check(checker: Checker, kind: str, random: np.random.Generator) -> None:
    folder = checker.folder / kind
    folder.mkdir()
    pixels = random.integers(0, 256, (SAMPLES, SIDE, SIDE, 3), np.uint8)
    batch = [[Thing.draw(random) for _ in range(2)] for _ in pixels]
    for split in "train", "valid":
        for i, picture in enumerate(pixels):
            write_ppm(folder / f"{split}{i}.ppm", picture if split == "train" else 255 - picture)
        (folder / f"{split}.json").write_text(json.dumps({
            "images": [{"id": i, "file_name": f"{split}{i}.ppm"} for i in range(SAMPLES)],
            "categories": [{"id": 1, "name": "a"}],
            "annotations": [one.annotation(kind.startswith("rotated")) | {"image_id": i}
                            for i, things in enumerate(batch) for one in things]}))
    keys, channels = HEADS[kind]
    sizes = {"boxes": 4, "scores": 1, "figures": channels} | ({"prototypes": channels} if kind == "masks" else {})
    words = [f"[net] width={SIDE} height={SIDE} channels=3 batch={SAMPLES} max_batches=1 learning_rate=1 decay=0",
             "antialias=1 [maxpool] name=fine stride=2 [local_avgpool] name=coarse stride=2",
             *(f"[route] layers={'fine' if name == 'prototypes' else 'coarse'} [conv] name={name} filters={size} "
               "activation=linear" for name, size in sizes.items()),
             f"[detect] boxes=boxes scores=scores box_coding=offsets {keys}", *map("=".join, KEYS.items())]
    cfg, weights = folder / "a.cfg", folder / "a.weights"
    cfg.write_text("\n".join(" ".join(words).split()))
    before = random.uniform(-0.6, 0.6, 4 * sum(sizes.values())).astype("<f4")
    before[2:4] += 1.3
    weights.write_bytes(struct.pack("<3iq", 0, 2, 0, 0) + before.tobytes())
    checker.call("train", cfg, weights, "--data", folder, "--out", checker.folder / "out")
    after = np.fromfile(checker.folder / "out/a_final.weights", "<f4", offset=20)
    row = next(csv.DictReader((checker.folder / "out/a_log.csv").read_text().splitlines()))

    parameters = torch.tensor(before).double().requires_grad_()
    fine = F.max_pool2d(torch.tensor(pixels / 255).movedim(3, 1), 2)
    coarse = F.avg_pool2d(fine, 2)
    layers = [F.conv2d(fine if name == "prototypes" else coarse, own[size:].view(size, 3, 1, 1), own[:size])
              for (name, size), own in zip(sizes.items(), parameters.split([4 * size for size in sizes.values()]))]
    parts = loss_of(kind, [*layers, fine][:4], batch)
    logged = [row["box_loss"], row["class_loss"], list(row.values())[-1]]
    gradients = zip(*(one.split([4 * size for size in sizes.values()]) for one in
                      (torch.tensor(before - after), torch.autograd.grad(parts.sum(), parameters)[0])))
    checker.report(kind, {
        "loss": float(np.abs(np.array(logged, float) / parts.detach().numpy() - 1).max()),
        "gradient": max(relative_error(ours.numpy(), theirs.numpy()) for ours, theirs in gradients)})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("net", nargs="?", default="./net")
    with tempfile.TemporaryDirectory() as folder:
        checker = Checker(parser.parse_args().net, Path(folder))
        for kind in HEADS:
            check(checker, kind, np.random.default_rng(0))
        return checker.finish()


if __name__ == "__main__":
    sys.exit(main())
