"""Train segmentation-models-pytorch on CamVid, as the peer of cfg/segmenter.cfg.

It is the library's FPN, as in its own CamVid tutorial, on the same pretrained ResNet-18, and with our cfg's size,
rates, loss, frozen layers and kinds of augmentation. Photos are decoded once, tensors are channels-last, and AdamW is
fused. After each epoch it prints the seconds since the start, and the mIoU at the photos' own size.
"""

from __future__ import annotations

import argparse
import math
import time
from pathlib import Path

import segmentation_models_pytorch as smp
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision import tv_tensors
from torchvision.io import decode_image
from torchvision.transforms import v2

CLASSES = IGNORED = 11
SIZE, BATCH = (352, 480), 4
NORMALIZE = v2.Compose([v2.ToDtype(torch.float32, scale=True),
                        v2.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))])


def load_split(folder: Path) -> list[tuple[Tensor, Tensor]]:
    return [(decode_image(str(path)), tv_tensors.Mask(decode_image(f"{folder}annot/{path.name}")[0]))
            for path in sorted(folder.glob("*.png"))]


def as_batch(photos: tuple[Tensor, ...]) -> Tensor:
    return torch.as_tensor(NORMALIZE(torch.stack(photos))).contiguous(memory_format=torch.channels_last)


@torch.inference_mode()
def mean_iou(model: nn.Module, samples: list[tuple[Tensor, Tensor]]) -> float:
    counts = torch.zeros((CLASSES + 1) * CLASSES)
    for first in range(0, len(samples), BATCH):
        photos, masks = zip(*samples[first:first + BATCH], strict=True)
        scores = model(F.interpolate(as_batch(photos), SIZE, mode="bilinear"))
        found = F.interpolate(scores, masks[0].shape, mode="bilinear").argmax(1)
        counts += (torch.stack(masks).long() * CLASSES + found).flatten().bincount(minlength=len(counts))
    matrix = counts.view(-1, CLASSES)[:CLASSES]
    return float((matrix.diag() / (matrix.sum(0) + matrix.sum(1) - matrix.diag())).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="CamVid's folder, with train, trainannot, val and valannot")
    parser.add_argument("--epochs", type=int, default=14)
    args = parser.parse_args()
    start = time.monotonic()
    torch.manual_seed(1)
    train, valid = load_split(args.data / "train"), load_split(args.data / "val")
    augment = v2.Compose([v2.RandomResizedCrop(SIZE, (0.6, 1), (1.2, 1.5)), v2.RandomHorizontalFlip(),
                          v2.ColorJitter(0.25, saturation=0.25)])
    model = smp.FPN("tu-resnet18.a1_in1k", classes=CLASSES).to(memory_format=torch.channels_last)
    frozen = nn.ModuleList(model.encoder.model[name] for name in ("conv1", "bn1", "layer1")).requires_grad_(False)
    optimizer = torch.optim.AdamW(
        [{"params": [one for one in model.encoder.parameters() if one.requires_grad], "lr": 0.0007},
         {"params": [*model.decoder.parameters(), *model.segmentation_head.parameters()], "lr": 0.0042}],
        weight_decay=0.05, fused=True)
    steps = args.epochs * math.ceil(len(train) / BATCH)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda done: (
        min((done + 1) / (0.08 * steps), 1) * (1 + math.cos(math.pi * (done + 1) / steps)) / 2))
    dice = smp.losses.DiceLoss("multiclass", ignore_index=IGNORED)
    for epoch in range(1, args.epochs + 1):
        model.train()
        frozen.eval()
        for chosen in torch.randperm(len(train)).split(BATCH):
            photos, masks = zip(*(augment(*train[i]) for i in chosen), strict=True)
            scores, wanted = model(as_batch(photos)), torch.stack(masks).long()
            optimizer.zero_grad()
            (F.cross_entropy(scores, wanted, ignore_index=IGNORED) + dice(scores.contiguous(), wanted)).backward()
            optimizer.step()
            schedule.step()
        score = mean_iou(model.eval(), valid)
        print(f"epoch {epoch}  {time.monotonic() - start:.0f} s  mIoU {score:.2%}", flush=True)


if __name__ == "__main__":
    main()
