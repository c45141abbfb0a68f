"""Time a training step of cfg/lstm.cfg beside PyTorch's, and then time generating.

The peer is the same model on nn.LSTM, with a clipped norm and fused AdamW: with oneDNN, with
PyTorch's own kernels, and under torch.compile. Contestants alternate, and a figure is the median
over the rounds of the median step time. The exit status is 1 if `net` is less than --at-least
times as fast as the best peer. With --precision bf16, PyTorch runs under its bf16 autocast.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
import torch.nn.functional as F
from tests.peers.checks import Checker
from bench.networks.import_race import Timer, race
from bench.networks.race import median_ms
from tests.peers.reference import Network
from torch import Tensor, nn
from bench.networks.transformer_race import keep_freed_memory

CFG = Path(__file__).parents[2] / "cfg/lstm.cfg"
VOCABULARY, STEPS, EMBEDDED, UNITS, LAYERS, BATCH = 256, 64, 64, 256, 2, 32
PEERS = {"torch-onednn": (True, False), "torch-native": (False, False), "torch-compile": (True, True)}


class Model(nn.Module):
    """Its tensors go by steps and then by samples, which saves PyTorch a transposition."""

    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, EMBEDDED)
        self.lstm = nn.LSTM(EMBEDDED, UNITS, LAYERS)
        self.scores = nn.Linear(UNITS, VOCABULARY)

    def forward(self, ids: Tensor, targets: Tensor) -> Tensor:
        return F.cross_entropy(self.scores(self.lstm(self.embedding(ids))[0]).flatten(0, 1), targets.flatten())


def torch_step(uses_onednn: bool, compiles: bool, in_bf16: bool) -> Callable[[], None]:
    model = Model()
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    ids, targets = torch.randint(VOCABULARY, (2, STEPS, BATCH))
    loss = torch.compile(model) if compiles else model

    def step() -> None:
        torch.backends.mkldnn.enabled = uses_onednn
        optimizer.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=in_bf16):
            total = loss(ids, targets)
        total.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1, foreach=True)
        optimizer.step()

    return step


def training_timers(checker: Checker, args: argparse.Namespace) -> dict[str, Timer]:
    if checker.info(CFG)["parameters"] != sum(p.numel() for p in Model().parameters()):
        sys.exit(f"{CFG} is no longer the model that PyTorch would run")
    keep_freed_memory()
    torch.set_num_threads(args.threads)
    torch.set_flush_denormal(True)
    command = [args.net, "bench", str(CFG), "--train", f"--threads={args.threads}", f"--seconds={args.seconds}",
               f"--set=precision={args.precision}", "--device=cpu", "--json"]
    timers: dict[str, Timer] = {"net": lambda: json.loads(subprocess.check_output(command))["ms_per_step"]}
    for name, (uses_onednn, compiles) in PEERS.items():
        timers[name] = partial(median_ms, torch_step(uses_onednn, compiles, args.precision == "bf16"), args.seconds)
    return timers


def time_generating(checker: Checker, args: argparse.Namespace) -> None:
    """The time for a character in four stretches of one long text, by when they arrive."""
    weights = checker.folder / "lstm.weights"
    Network(CFG).randomize(0).save(weights)
    stretch = 5000
    command = [args.net, "generate", str(CFG), str(weights), f"--length={8 * stretch}", f"--threads={args.threads}"]
    with subprocess.Popen([*command, "--device=cpu"], stdout=subprocess.PIPE, encoding="utf-8") as process:
        assert process.stdout
        process.stdout.read(1)
        times = []
        for _ in range(4):
            start = time.perf_counter()
            process.stdout.read(stretch)
            times.append(1e6 * (time.perf_counter() - start) / stretch)
        process.terminate()
    print(f"generating, microseconds for a character in each {stretch}:", ", ".join(f"{t:.0f}" for t in times))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("net", help="the program to time")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--precision", choices=("fp32", "bf16"), default="fp32")
    parser.add_argument("--seconds", type=float, default=2.0, help="of timing per contestant and round")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--at-least", type=float, default=1.0)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        checker = Checker(args.net, Path(folder))
        ratio = race("lstm", training_timers(checker, args), args.rounds)
        time_generating(checker, args)
    return int(ratio < args.at_least)


if __name__ == "__main__":
    sys.exit(main())
