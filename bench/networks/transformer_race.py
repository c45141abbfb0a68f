"""Time transformers beside their peers, in float32.

gpt  A training step of cfg/gpt.cfg without Muon, beside the same model as one would write it in PyTorch: with
     scaled_dot_product_attention, a clipped norm and fused AdamW, both eager and under torch.compile.
vit  google/vit-base-patch16-224 on one image, as `net import` reads it, beside ONNX Runtime and
     OpenVINO. Each of those runs what both of PyTorch's exporters make of the Transformers model.

Contestants alternate, and a figure is the median over the rounds of the median step time. The exit
status is 1 if `net` is less than --at-least times as fast as the best peer.
"""

from __future__ import annotations

import argparse
import ctypes
import json
import os
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from tests.peers.checks import Checker
from bench.networks.import_race import Timer, net_timer, onnxruntime_timer, openvino_timer, race
from bench.networks.race import median_ms
from torch import Tensor, nn

GPT_CFG = Path(__file__).parents[2] / "cfg/gpt.cfg"
VOCABULARY, CONTEXT, WIDTH, HEADS, BLOCKS, BATCH = 256, 64, 128, 4, 4, 12
VIT = "google/vit-base-patch16-224"


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.qkv = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.projection = nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(),
                                 nn.Linear(4 * WIDTH, WIDTH))

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = (part.unflatten(2, (HEADS, -1)).transpose(1, 2) for part in self.qkv(x).split(WIDTH, 2))
        x = x + self.projection(F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2))
        return x + self.mlp(x)


class Gpt(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.table = nn.Parameter(0.02 * torch.randn(VOCABULARY, WIDTH))
        self.positions = nn.Parameter(0.02 * torch.randn(CONTEXT, WIDTH))
        self.body = nn.Sequential(*(Block() for _ in range(BLOCKS)), nn.LayerNorm(WIDTH))

    def forward(self, ids: Tensor, targets: Tensor) -> Tensor:
        scores = F.linear(self.body(F.embedding(ids, self.table) + self.positions), self.table)
        return F.cross_entropy(scores.flatten(0, 1), targets.flatten())


def gpt_step(model: Gpt, compiles: bool) -> Callable[[], None]:
    groups = [{"params": [p for p in model.parameters() if p.dim() > 1], "weight_decay": 0.1},
              {"params": [p for p in model.parameters() if p.dim() == 1], "weight_decay": 0}]
    optimizer = torch.optim.AdamW(groups, lr=1e-3, betas=(0.9, 0.99), fused=True)
    ids, targets = torch.randint(VOCABULARY, (2, BATCH, CONTEXT))
    loss = torch.compile(model) if compiles else model

    def step() -> None:
        optimizer.zero_grad()
        loss(ids, targets).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1, foreach=True)
        optimizer.step()

    return step


def keep_freed_memory() -> None:
    """PyTorch allocates at every step, and is fastest when glibc gives nothing back to the system."""
    trim_threshold, mmap_max = -1, -4
    ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)
    ctypes.CDLL(None).mallopt(mmap_max, 0)


def gpt_timers(checker: Checker, args: argparse.Namespace) -> dict[str, Timer]:
    if checker.info(GPT_CFG)["parameters"] != sum(p.numel() for p in Gpt().parameters()):
        sys.exit(f"{GPT_CFG} is no longer the model that PyTorch would run")
    keep_freed_memory()
    torch.set_num_threads(args.threads)
    torch.set_flush_denormal(True)
    options = ["--train", f"--threads={args.threads}", f"--seconds={args.seconds}", "--device=cpu", "--json"]
    eager, compiled = gpt_step(Gpt(), False), gpt_step(Gpt(), True)
    return {"net": lambda: json.loads(checker.call("bench", GPT_CFG, "--set=muon=0", *options))["ms_per_step"],
            "torch": lambda: median_ms(eager, args.seconds),
            "torch-compile": lambda: median_ms(compiled, args.seconds)}


def vit_timers(checker: Checker, args: argparse.Namespace) -> dict[str, Timer]:
    import transformers

    x = np.random.default_rng(0).random((1, 3, 224, 224), np.float32)
    model = transformers.AutoModelForImageClassification.from_pretrained(VIT).eval()
    timers = {"net": net_timer(checker, args, *checker.import_model(VIT)[:2])}
    for exporter in ("old", "new"):
        path = checker.folder / f"{exporter}.onnx"
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(model, (torch.from_numpy(x),), path, opset_version=20, dynamo=exporter == "new",
                              verbose=False)
        timers[f"onnxruntime-{exporter}"] = onnxruntime_timer(path, x, args)
        timers[f"openvino-{exporter}"] = openvino_timer(path, x, args)
    return timers


def main() -> int:
    contests = {"gpt": gpt_timers, "vit": vit_timers}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("net", help="the program to time")
    parser.add_argument("model", choices=contests)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--seconds", type=float, default=2.0, help="of timing per contestant and round")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--at-least", type=float, default=1.0)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        timers = contests[args.model](Checker(args.net, Path(folder)), args)
        return int(race(args.model, timers, args.rounds) < args.at_least)


if __name__ == "__main__":
    sys.exit(main())
