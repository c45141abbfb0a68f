"""Compare `net` with PyTorch on the cfgs in bench/cfg, and on small transformers and recurrent networks.

Inference: the outputs of `net run` are within 1e-4 of PyTorch's largest output, both after the
softmax and before it. Training: over three steps on one batch, each tensor's change is within 5e-3
of float64 PyTorch's, by relative L2 norm. Training uses tanh for relu, because a rounding error that
takes a value across relu's kink changes its gradient completely. It is done with SGD, and again
with AdamW and a clipped norm.

[detect]: small detectors take a step on made-up photos. The parts of the loss, and each tensor's
gradient, are within 1e-4 of those of anchor_free_loss.py in float64.
"""

from __future__ import annotations

import argparse
import csv
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from tests.peers.anchor_free_loss import Cells, Objects, anchor_free_loss
from tests.peers.checks import write_ppm
from tests.peers.recurrent_layers import SMALL_RECURRENT
from tests.peers.reference import Network
from tests.peers.transformer_layers import SMALL_TRANSFORMERS

CFGS = Path(__file__).parents[2] / "bench/cfg"
TRAINED = ("mlp", "convnet", "resnet20")
TRAINING_OPTIONS = {"batch": "16", "max_batches": "3", "decay": "0.1", "learning_rate": "0.01"}
# Adam magnifies the rounding of any gradient near zero, unless eps is well above that rounding.
ADAMW_OPTIONS = TRAINING_OPTIONS | {"adamw": "1", "eps": "1e-3", "learning_rate": "0.001", "clip_norm": "0.5"}
INFERENCE_TOLERANCE = 1e-4
TRAINING_TOLERANCE = 5e-3
DETECT_TOLERANCE = 1e-4
# The filters of each level's layers, and the other keys of the head.
HEADS = {"usual": ({"boxes": 24, "scores": 3}, ""),
         "tuned": ({"boxes": 12, "scores": 3}, "cells_for_object=4 alpha=0.5 beta=3 box_weight=2 class_weight=0.7"),
         "offsets": ({"boxes": 4, "scores": 3, "objectness": 1}, "box_coding=offsets")}


def small_detector(filters: dict[str, int], keys: str) -> str:
    """Its two levels have cells that are not square. A step changes each weight by minus its gradient."""
    words = "[net] width=64 height=48 channels=3 batch=4 max_batches=1 learning_rate=1 momentum=0 decay=0"
    for level, strides in enumerate(["size=7 stride_x=8 stride_y=6", "size=3 stride=2"]):
        words += f" [conv] name=level{level} filters=8 pad=1 {strides} batch_normalize=1 activation=tanh"
        for role, count in filters.items():
            words += f" [conv] name={role}{level} filters={count} activation=linear [route] layers=level{level}"
    return "\n".join([*words.split(), "[detect]", *(f"{role}={role}0,{role}1" for role in filters), *keys.split()])


def write_photos(folder: Path) -> tuple[torch.Tensor, list[Objects]]:
    """One has no objects and one a crowd. Some objects are smaller than a cell, and some beyond the last bin."""
    folder.mkdir(exist_ok=True)
    torch.manual_seed(1)
    pixels = torch.randint(256, (4, 48, 64, 3), dtype=torch.uint8)
    batch = []
    for i, count in enumerate([3, 0, 12, 1]):
        classes, sizes = torch.arange(count) % 3, 0.04 + 0.9 * torch.rand(count, 2, dtype=torch.float64) ** 2
        centres = sizes / 2 + (1 - sizes) * torch.rand(count, 2)
        write_ppm(folder / f"{i}.ppm", pixels[i].numpy())
        np.savetxt(folder / f"{i}.txt", torch.column_stack([classes, centres, sizes]), "%.9g")
        batch.append((classes, torch.cat([centres - sizes / 2, centres + sizes / 2], 1) * torch.tensor([64, 48] * 2)))
    return pixels.permute(0, 3, 1, 2).double() / 255, batch


@dataclass
class Comparison:
    net: str
    device: str
    folder: Path

    def call(self, *words: str | Path) -> None:
        command = [self.net, *map(str, words), "--device", self.device, "--set", "precision=fp32"]
        done = subprocess.run(command, text=True, capture_output=True, check=False)
        if done.returncode:
            sys.exit(f"{' '.join(command)} failed: {done.stderr.strip()}")

    def inference_errors(self, cfg: Path) -> Iterator[float]:
        model = Network(cfg).randomize(0)
        weights, inputs, outputs = (self.folder / name for name in ("in.weights", "x.npy", "y.npy"))
        model.save(weights)
        layers = [model.random_inputs(5)]
        with torch.no_grad():
            for i in range(len(model.sections)):
                layers.append(model.layer(i, layers[-1], layers[1:]))
        # Kernels are chosen by the batch too, so try one sample and several.
        for samples in (1, 5):
            np.save(inputs, layers[0][:samples].numpy())
            for expected, options in ((layers[-1], []), (layers[-2], ["--layer=-2"])):
                self.call("run", cfg, weights, inputs, outputs, *options)
                wanted = expected[:samples].numpy()
                yield float(np.abs(np.load(outputs) - wanted).max() / np.abs(wanted).max())

    def training_errors(self, original: Path, options: dict[str, str]) -> Iterator[float]:
        cfg, start = self.folder / "smooth.cfg", self.folder / "start.weights"
        cfg.write_text(original.read_text().replace("relu", "tanh"))
        model = Network(cfg).randomize(0)
        model.save(start)
        model.options.update(options)
        x = model.random_inputs(int(options["batch"]))
        is_per_token = "spatial" in model.sections[-1]
        labels = model.random_inputs(len(x)).flatten(1).long() if is_per_token else torch.arange(len(x)) % model.classes
        np.save(self.folder / "train_x.npy", x.numpy())
        np.save(self.folder / "train_y.npy", labels.numpy())
        overrides = [f"--set={key}={value}" for key, value in options.items()]
        (self.folder / "smooth.names").unlink(missing_ok=True)  # of the last network's classes
        self.call("train", cfg, start, "--data", self.folder, "--out", self.folder, *overrides)

        before = [tensor.detach().double() for tensor in model.stored()]
        optimizer = model.double().train().optimizer()
        for _ in range(int(options["max_batches"])):
            optimizer.zero_grad()
            scores = model(x.double())[0].flatten(labels.dim())
            torch.nn.functional.cross_entropy(scores, labels).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), float(options.get("clip_norm", "inf")))
            optimizer.step()
        ours = Network(cfg).load(self.folder / "smooth_final.weights").stored()
        for old, wanted, found in zip(before, model.stored(), ours, strict=True):
            yield float(((found - wanted).norm() / (wanted - old).norm()).detach())

    def detect_errors(self, filters: dict[str, int], keys: str) -> Iterator[float]:
        cfg, start, photos = (self.folder / name for name in ("head.cfg", "start.weights", "photos"))
        cfg.write_text(small_detector(filters, keys))
        model = Network(cfg).randomize(0)
        model.save(start)
        x, objects = write_photos(photos)
        (self.folder / "photos.yaml").write_text("train: photos\nval: photos\nnames: [a, b, c]\n")
        self.call("train", cfg, start, "--data", self.folder / "photos.yaml", "--out", self.folder)

        head, outputs = model.sections[-1], model.double().train().all_outputs(x)
        boxes, scores, objectness = (model.named(head.get(role, ""), outputs)
                                     for role in ("boxes", "scores", "objectness"))
        parts = anchor_free_loss(head, Cells.of(boxes, scores, objectness, model.shape), objects)
        parts.sum().backward()
        *_, row = csv.DictReader((self.folder / "head_log.csv").read_text().splitlines())
        for name, wanted in zip(("box", "distribution", "class"), parts.tolist()):
            yield abs(float(row[f"{name}_loss"]) - wanted) / (wanted or 1)
        for old, new in zip(model.stored(), Network(cfg).load(self.folder / "head_final.weights").stored()):
            if old.grad is not None:
                yield float(((old - new - old.grad).norm() / old.grad.norm()).detach())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("net", help="the program to check")
    parser.add_argument("only", nargs="*", help="the networks to check; the default is all")
    parser.add_argument("--device", default="auto")
    args = parser.parse_args()
    results = []
    with tempfile.TemporaryDirectory() as folder:
        comparison = Comparison(args.net, args.device, Path(folder))
        written = SMALL_TRANSFORMERS | SMALL_RECURRENT
        small = [Path(folder) / f"{name}.cfg" for name in written]
        for cfg in small:
            cfg.write_text("\n".join(written[cfg.stem].split()))
        checks = [("run", cfg.stem, comparison.inference_errors(cfg), INFERENCE_TOLERANCE)
                  for cfg in [*sorted(CFGS.glob("*.cfg")), *small]]
        checks += [(label, cfg.stem, comparison.training_errors(cfg, options), TRAINING_TOLERANCE)
                   for label, options in (("train", TRAINING_OPTIONS), ("adamw", ADAMW_OPTIONS))
                   for cfg in [*(CFGS / f"{name}.cfg" for name in TRAINED), *small]]
        checks += [("head", name, comparison.detect_errors(*head), DETECT_TOLERANCE) for name, head in HEADS.items()]
        for command, name, errors, tolerance in checks:
            if args.only and name not in args.only:
                continue
            worst = float(np.max(list(errors)))  # unlike max(), this keeps a NaN
            results.append(worst <= tolerance)
            verdict = "ok" if results[-1] else "FAILED"
            print(f"{command:6}{name:11} error {worst:.1e} of {tolerance:.0e}  {verdict}", flush=True)
    print(f"{sum(results)} passed, {len(results) - sum(results)} failed")
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
