"""Race `net import` and `net train --fit` against PyTorch, from the same weights and with the same recipe.

PyTorch runs twice: at one size, as its users do, and with the growing input that `net train` chooses.

A time is the wall time from starting the first process to the end of the last. The model is downloaded
beforehand, so that neither side waits for the network. The time to the target ends with the first epoch
that reaches it. Like the best accuracy, it is chosen on the validation split, so the last epoch's
accuracy is the fairer one.
"""

from __future__ import annotations

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import hf_hub_download

Command = list[str | Path]


@dataclass
class Run:
    epochs: list[tuple[float, float]]  # the seconds at which each ended, and its accuracy in percent
    seconds: float

    def describe(self, target: float) -> str:
        accuracies = [accuracy for _, accuracy in self.epochs]
        reached = next((f"{at:.1f} s" for at, accuracy in self.epochs if accuracy >= target), "never")
        return f"{self.seconds:6.1f} s  last {accuracies[-1]:.2f}%  best {max(accuracies):.2f}%  {target}% at {reached}"


def run_commands(commands: list[Command], folder: str) -> Run:
    epochs = []
    start = time.monotonic()
    for command in commands:
        lines = []
        with subprocess.Popen(command, cwd=folder, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                              env=os.environ | {"HF_HUB_OFFLINE": "1"}) as process:
            for line in process.stdout or []:
                lines.append(line)
                if found := re.match(r"(?:epoch .*)?validation accuracy ([\d.]+)%", line):
                    epochs.append((time.monotonic() - start, float(found[1])))
        if process.returncode:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{''.join(lines)}")
    return Run(epochs, time.monotonic() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("net", type=Path)
    parser.add_argument("data", type=Path, help="a folder with train/CLASS and val/CLASS")
    parser.add_argument("--model", default="timm/resnet18.a1_in1k", help="one of timm's ResNets")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--target", type=float, default=94, help="in percent")
    parser.add_argument("--bfloat16", action="store_true", help="also race PyTorch in mixed precision")
    args = parser.parse_args()
    for name in ("config.json", "model.safetensors"):
        hf_hub_download(args.model, name)

    os.environ["PYTHONPATH"] = str(Path(__file__).resolve().parents[2])  # The peer runs in another folder.
    net, data = args.net.resolve(), args.data.resolve()
    peer: Command = [sys.executable, "-m", "bench.jobs.fine_tune_torch", args.model, "model.cfg", data]
    contestants: dict[str, list[Command]] = {
        "Dusknet": [[net, "import", args.model, "model"],
                    [net, "train", "model.cfg", "model.weights", "--data", data, "--fit", "--device", "cpu"]],
        "PyTorch": [peer],
        "PyTorch, growing": [[*peer, "--start-scale=0.5"]],
    }
    if args.bfloat16:
        contestants["PyTorch bfloat16"] = [[*peer, "--bfloat16"]]

    times: dict[str, list[float]] = {name: [] for name in contestants}
    for seed in range(1, args.seeds + 1):
        with tempfile.TemporaryDirectory() as folder:
            for name, (*setup, training) in contestants.items():
                run = run_commands([*setup, [*training, f"--seed={seed}"]], folder)
                times[name].append(run.seconds)
                print(f"seed {seed}  {name:17}{run.describe(args.target)}", flush=True)
    ours = statistics.median(times.pop("Dusknet"))
    for name, theirs in times.items():
        print(f"Dusknet takes {ours / statistics.median(theirs):.2f} of the time of {name}")


if __name__ == "__main__":
    main()
