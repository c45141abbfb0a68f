"""Check Darknet's cfgs: each is either refused with a reason, or runs and agrees with peers.

A cfg gets random weights and one random input. Its last layer, and each head of a detector, must be
within 1e-4 of the peer's largest output. The peers are reference.py and OpenCV 4's importer.

  python -m tests.peers.cfg_agreement ./net /usr/share/darknet/cfg/*.cfg
  python -m tests.peers.cfg_agreement ./net yolov4.cfg --size 128 --peers reference opencv
"""

from __future__ import annotations

import argparse
import copy
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from tests.peers.checks import Checker, relative_error
from tests.peers.reference import Network, head_output

HEADS = ("yolo", "region")


def reference_errors(checker: Checker, cfg: Path, weights: Path, model: Network, x: np.ndarray) -> list[float]:
    """In float64, so that the difference is our rounding alone."""
    outputs: list[torch.Tensor] = []
    exact = copy.deepcopy(model).double()
    with torch.no_grad():
        for i in range(len(model.sections)):
            outputs.append(exact.layer(i, outputs[-1] if outputs else torch.from_numpy(x).double(), outputs))
    last = len(outputs) - 1
    errors = []
    for i, section in enumerate(model.sections):
        if i == last or section["type"] in HEADS:
            expected = head_output(section, outputs[i]) if section["type"] in HEADS else outputs[i]
            found = checker.run(cfg, weights, x, *([] if i == last else [f"--layer={i}"]))
            errors.append(relative_error(found, expected.numpy()))
    return errors


def opencv_errors(checker: Checker, cfg: Path, weights: Path, model: Network, x: np.ndarray) -> list[float]:
    """Of the last layer, or of what goes into each head, which OpenCV knows by the layer's number."""
    import cv2

    # OpenCV adds 1e-6 to a variance where Darknet adds 1e-5, so its file holds the difference.
    adjusted, its_weights = copy.deepcopy(model), weights.with_name("opencv.weights")
    for name, values in adjusted.named_buffers():
        if name.endswith("running_var"):
            values += 9e-6
    adjusted.save(its_weights)
    peer = cv2.dnn.readNetFromDarknet(str(cfg), str(its_weights))
    peer.setInput(x)
    before_heads = [i - 1 for i, section in enumerate(model.sections) if section["type"] in HEADS]
    if not before_heads:
        return [relative_error(peer.forward(), checker.run(cfg, weights, x))]
    names = peer.getLayerNames()
    permutes = [names.index(f"permute_{i + 1}") for i in before_heads]
    found = peer.forward([names[i] for i in permutes])
    return [relative_error(checker.run(cfg, weights, x, f"--layer={i}").transpose(0, 2, 3, 1), theirs)
            for i, theirs in zip(before_heads, found, strict=True)]


PEERS = {"reference": reference_errors, "opencv": opencv_errors}


def check(checker: Checker, original: Path, args: argparse.Namespace) -> None:
    loaded = subprocess.run([checker.net, "info", original], text=True, capture_output=True, check=False)
    if loaded.returncode == 1:
        print(f"{original.stem:34}refused: {loaded.stderr.strip().split(original.name)[-1][1:].split('. The')[0]}")
        return
    cfg, weights = checker.folder / original.name, checker.folder / "random.weights"
    text = original.read_text()
    if args.size and "[crop]" not in text:
        text = re.sub(r"(?m)^(width|height) *=.*", rf"\1={args.size}", text)
    cfg.write_text(text)
    model = Network(cfg).randomize(0)
    model.save(weights)
    x = torch.rand(1, *model.shape).numpy()
    checker.report(original.stem, {peer: float(np.max(PEERS[peer](checker, cfg, weights, model, x)))
                                   for peer in args.peers})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("net", help="the program to check")
    parser.add_argument("cfgs", nargs="+", type=Path)
    parser.add_argument("--size", type=int, help="the input's width and height; default: the cfg's")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=["reference"])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        checker = Checker(args.net, Path(folder))
        for cfg in args.cfgs:
            check(checker, cfg, args)
    return checker.finish()


if __name__ == "__main__":
    sys.exit(main())
