"""Train the network of cfg/cifar10-muon.cfg in PyTorch, by the same recipe, and print its time and accuracy.

The images stay on the device, and are channels-last. On a CPU, each step is taken in the cfg's subdivisions.
A GPU takes it whole, in the tf32 that Dusknet uses by default.
"""

from __future__ import annotations

import argparse
import time
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from tests.peers.reference import read_cfg
from torch import Tensor, nn

NET, *LAYERS = read_cfg(Path(__file__).parents[2] / "cfg/cifar10-muon.cfg")


def load(files: list[Path], device: str) -> tuple[Tensor, Tensor]:
    rows = torch.from_numpy(np.concatenate([np.fromfile(file, np.uint8) for file in files])).view(-1, 3073).to(device)
    mean = torch.tensor([float(value) for value in NET["mean"].split(",")], device=device).view(3, 1, 1)
    images = (rows[:, 1:].reshape(-1, 3, 32, 32) / 255 - mean) / float(NET["std"])
    return images.contiguous(memory_format=torch.channels_last), rows[:, 0].long()


def whitening(images: Tensor) -> nn.Conv2d:
    patches = F.unfold(images[:2000], 2).transpose(1, 2).flatten(0, 1)
    variances, components = torch.linalg.eigh((patches.T @ patches / len(patches)).cpu())
    filters = (components / (variances + 5e-4).sqrt()).T.reshape(12, 3, 2, 2)
    layer = nn.Conv2d(3, 24, 2, bias=False).requires_grad_(False)
    layer.weight.copy_(torch.cat([filters, -filters]))
    return layer


def stage(inputs: int, filters: int) -> list[nn.Module]:
    widen, refine = (nn.Conv2d(channels, filters, 3, padding=1, bias=False) for channels in (inputs, filters))
    nn.init.dirac_(refine.weight)
    return [widen, nn.MaxPool2d(2), nn.BatchNorm2d(filters), nn.GELU(), refine, nn.BatchNorm2d(filters), nn.GELU()]


def make_model(images: Tensor) -> nn.Sequential:
    head = nn.Linear(256, 10)
    nn.init.normal_(head.weight, std=float(LAYERS[-2]["init_value"]))
    model = nn.Sequential(whitening(images), nn.GELU(), *stage(24, 64), *stage(64, 256), *stage(256, 256),
                          nn.MaxPool2d(3), nn.Flatten(), head)
    return model.to(images.device, memory_format=torch.channels_last)


@torch.no_grad()
def step_by_muon(weights: Tensor, velocity: Tensor, rate: float) -> None:
    momentum = float(NET["muon_momentum"])
    x = (weights.grad + momentum * velocity.mul_(momentum).add_(weights.grad)).flatten(1)
    x /= x.norm()
    for _ in range(int(NET["muon_steps"])):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.7750, alpha=2.0315), x, beta=3.4445)
    weights.mul_(len(weights) ** 0.5 / weights.norm()).sub_(x.view(weights.shape), alpha=rate)


def augment(images: Tensor, mirrored: Tensor) -> Tensor:
    shift = int(NET["shift"])
    padded = F.pad(torch.where(mirrored.view(-1, 1, 1, 1), images.flip(3), images), (shift,) * 4, "reflect")
    ys, xs = torch.randint(2 * shift + 1, (2, len(images)), device=images.device)
    moved = padded.unfold(2, 32, 1).unfold(3, 32, 1)[torch.arange(len(images)), :, ys, xs]
    return moved.contiguous(memory_format=torch.channels_last)


def train(model: nn.Sequential, images: Tensor, labels: Tensor, most_steps: int | None) -> None:
    batch, rate = int(NET["batch"]), float(NET["learning_rate"])
    steps = int(NET["epochs"]) * (len(images) // batch)
    in_pass = batch if images.is_cuda else batch // int(NET["subdivisions"])
    filters = {weights: torch.zeros_like(weights) for weights in model[1:].parameters() if weights.dim() == 4}
    norms = [layer for layer in model if isinstance(layer, nn.BatchNorm2d)]
    optimizer = torch.optim.SGD(
        [{"params": [model[-1].weight], "weight_decay": float(NET["decay"])},
         {"params": [norm.bias for norm in norms], "lr": rate * max(float(s.get("bias_rate", 1)) for s in LAYERS)},
         {"params": [model[-1].bias, *(norm.weight for norm in norms)]}],
        lr=rate, momentum=float(NET["momentum"]), nesterov=True, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda done: 1 - done / steps)
    smoothing = float(NET["label_smooth_eps"]) * 10 / 9  # Dusknet's goes to the other classes alone
    parities = torch.randint(2, labels.shape, device=images.device)
    for step in range(most_steps or steps):
        epoch, place = divmod(step, len(images) // batch)
        if place == 0:
            order = torch.randperm(len(images), device=images.device).view(-1, batch)
        model.zero_grad()
        for chosen in order[place].split(in_pass):
            scores = model(augment(images[chosen], (parities[chosen] + epoch) % 2 == 1))
            (F.cross_entropy(scores, labels[chosen], label_smoothing=smoothing) * in_pass / batch).backward()
        for weights, velocity in filters.items():
            step_by_muon(weights, velocity, float(NET["muon"]) * (1 - step / steps))
        optimizer.step()
        schedule.step()


@torch.inference_mode()
def accuracy(model: nn.Module, images: Tensor, labels: Tensor) -> float:
    guesses = torch.cat([model.eval()(part).argmax(1) for part in images.split(125)])
    return float((guesses == labels).float().mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of CIFAR-10's binary version")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--steps", type=int, help="time only the first steps")
    args = parser.parse_args()
    torch.set_flush_denormal(True)
    torch.backends.cudnn.benchmark = torch.backends.cuda.matmul.allow_tf32 = True
    images, labels = load(sorted(args.data.glob("data_batch_*.bin")), args.device)
    model = make_model(images)
    start = time.perf_counter()
    train(model, images, labels, args.steps)
    model[-1].weight.sum().item()  # which waits for a GPU
    print(f"Training took {time.perf_counter() - start:.1f} s")
    if args.steps is None:
        print(f"Accuracy with one view: {accuracy(model, *load([args.data / 'test_batch.bin'], args.device)):.2%}")


if __name__ == "__main__":
    main()
