"""Fine-tune a timm model in PyTorch, with the recipe in the cfg that `net import` wrote for it.

This is the peer of fine_tune_race.py, written for speed: photos are decoded once, tensors are
channels-last, frozen layers have their normalization folded in, and AdamW is fused. It prints each
epoch's validation accuracy, and saves the best and the final weights. Given the cfg of a run with several
labels, it learns the classes of a YOLO set's boxes, and prints the mAP.
"""

from __future__ import annotations

import argparse
import math
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import timm
import torch
from tests.peers.reference import Section, read_cfg
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval
from torchvision.datasets import ImageFolder
from torchvision.io import ImageReadMode, decode_image
from torchvision.transforms import InterpolationMode, v2

READ_KEYS = {"type", "width", "height", "channels", "crop_fraction", "mean", "std", "batch", "epochs", "learning_rate",
             "head_rate", "warmup", "decay", "clip_norm", "freeze", "min_area", "aspect", "label_smooth_eps", "resize",
             "adapt", "data"}
ASSUMED_KEYS = {"antialias": "bicubic", "adamw": "1", "policy": "cosine", "flip": "1",
                "freeze_normalization": "1"}


def list_boxed_classes(folder: Path) -> tuple[list[str], Tensor]:
    """The photos of a split in YOLO's format, and a row for each with 1 for the classes of its boxes."""
    paths = sorted((folder / "images").iterdir())
    classes = [[int(row.split()[0]) for row in (folder / f"labels/{path.stem}.txt").read_text().splitlines()]
               for path in paths]
    count = max(map(max, filter(None, classes))) + 1
    return list(map(str, paths)), torch.tensor([[float(i in own) for i in range(count)] for own in classes])


def mean_average_precision(scores: Tensor, labels: Tensor) -> float:
    ranked = labels.gather(0, scores.argsort(0, descending=True))
    precisions = ranked.cumsum(0) / torch.arange(1, len(ranked) + 1)[:, None]
    return float(((precisions * ranked).sum(0) / ranked.sum(0)).mean())


def load_split(folder: Path, transform: nn.Module, several: bool) -> tuple[list[Tensor], Tensor]:
    paths, labels = list_boxed_classes(folder) if several else zip(*ImageFolder(folder).samples)

    def load(path: str) -> Tensor:
        image = decode_image(path, ImageReadMode.RGB)
        return transform(image[0] if image.dim() == 4 else image)  # a GIF has frames

    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        return list(pool.map(load, paths)), torch.as_tensor(labels)


def freeze(model: nn.Module, share: float) -> None:
    """Freezes the first convolutions of a ResNet, with their normalization folded in, and all other normalization."""
    modules = [(name, module) for name, module in model.named_modules()
               if isinstance(module, nn.Conv2d | nn.BatchNorm2d)]
    pairs = list(zip(modules[::2], modules[1::2], strict=True))
    for i, ((conv_name, conv), (norm_name, norm)) in enumerate(pairs):
        norm.requires_grad_(False)
        if i < round(share * len(pairs)):
            model.set_submodule(conv_name, fuse_conv_bn_eval(conv, norm).requires_grad_(False))
            model.set_submodule(norm_name, nn.Identity())


def make_optimizer(model: nn.Module, net: Section) -> torch.optim.AdamW:
    head = set(model.get_classifier().parameters())
    learned = [parameter for parameter in model.parameters() if parameter.requires_grad]
    rate, decay = float(net["learning_rate"]), float(net["decay"])
    return torch.optim.AdamW([
        {"params": [p for p in learned if (p in head, p.dim() > 1) == (in_head, decays)],
         "lr": rate * float(net.get("head_rate", 1)) if in_head else rate, "weight_decay": decay if decays else 0}
        for in_head in (False, True) for decays in (False, True)], fused=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="as in timm/resnet18.a1_in1k")
    parser.add_argument("cfg", type=Path)
    parser.add_argument("data", type=Path, help="a folder with train/CLASS and val/CLASS")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--start-scale", type=float, default=1, help="as the cfg key, which a run may choose")
    parser.add_argument("--bfloat16", action="store_true", help="compute in mixed precision")
    args = parser.parse_args()
    net, *_, last = read_cfg(args.cfg)
    several = last["type"] == "multilabel"
    if {key: value for key, value in net.items() if key not in READ_KEYS} != ASSUMED_KEYS:
        parser.error(f"{args.cfg} has another kind of recipe than this script follows")
    torch.manual_seed(args.seed)

    side, batch, epochs, aspect = int(net["width"]), int(net["batch"]), int(net["epochs"]), float(net["aspect"])
    centre = v2.Compose([v2.Resize(int(side / float(net["crop_fraction"])), InterpolationMode.BICUBIC),
                         v2.CenterCrop(side)])
    mean, std = (255 * torch.tensor([float(value) for value in net[key].split(",")]).view(-1, 1, 1)
                 for key in ("mean", "std"))
    shrink = v2.Resize(2 * side) if several else v2.Identity()
    train_images, train_labels = load_split(args.data / "train", shrink, several)
    valid_images, valid_labels = (
        load_split(args.data / "valid", v2.Resize((side, side), InterpolationMode.BICUBIC), several) if several
        else load_split(args.data / "val", centre, several))

    classes = train_labels.shape[1] if several else int(train_labels.max()) + 1
    model = timm.create_model(args.model.removeprefix("timm/"), pretrained=True, num_classes=classes)
    model.eval()  # for good, since normalization is frozen and there is no dropout
    freeze(model, float(net.get("freeze", 0)))
    model.to(memory_format=torch.channels_last)
    optimizer = make_optimizer(model, net)
    steps = epochs * math.ceil(len(train_images) / batch)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda done: (
        min((done + 1) / (float(net["warmup"]) * steps), 1) * (1 + math.cos(math.pi * (done + 1) / steps)) / 2))
    # Dusknet's smoothing goes to the other classes alone, and PyTorch's to all.
    loss_of = (nn.BCEWithLogitsLoss() if several else
               nn.CrossEntropyLoss(label_smoothing=float(net.get("label_smooth_eps", 0)) * classes / (classes - 1)))

    def scores(images: list[Tensor]) -> Tensor:
        inputs = torch.stack(images).contiguous(memory_format=torch.channels_last).float().sub_(mean).div_(std)
        with torch.autocast("cpu", torch.bfloat16, enabled=args.bfloat16):
            return model(inputs).float()

    def augmentation(step: int) -> nn.Module:
        lack = int(side * (1 - args.start_scale) * max(1 - step / steps / 0.75, 0))
        crop = v2.RandomResizedCrop(side - 32 * math.ceil(lack / 32), (float(net["min_area"]), 1), (1 / aspect, aspect))
        return v2.Compose([crop, v2.RandomHorizontalFlip()])

    best = 0.0
    for _ in range(epochs):
        for chosen in torch.randperm(len(train_images)).split(batch):
            optimizer.zero_grad()
            augment = augmentation(schedule.last_epoch + 1)
            loss_of(scores([augment(train_images[i]) for i in chosen]), train_labels[chosen]).backward()
            nn.utils.clip_grad_norm_(model.parameters(), float(net["clip_norm"]), foreach=True)
            optimizer.step()
            schedule.step()
        with torch.inference_mode():
            found = torch.cat([scores(valid_images[i:i + batch]) for i in range(0, len(valid_images), batch)])
        accuracy = (mean_average_precision(found, valid_labels) if several
                    else float((found.argmax(1) == valid_labels).float().mean()))
        print(f"validation {'mAP' if several else 'accuracy'} {accuracy:.2%}", flush=True)
        if accuracy > best:
            best = accuracy
            torch.save(model.state_dict(), args.cfg.with_name("best.pt"))
    torch.save(model.state_dict(), args.cfg.with_name("final.pt"))


if __name__ == "__main__":
    main()
