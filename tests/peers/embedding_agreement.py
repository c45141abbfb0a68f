"""Check `net embed` against Transformers and timm, from the same photo files."""

from __future__ import annotations

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import timm
import torch
import transformers
from PIL import Image, ImageOps
from tests.peers.checks import Checker

MODELS = "facebook/dinov2-small", "google/vit-base-patch16-224", "microsoft/resnet-50", "timm/resnet18.a1_in1k"


@torch.no_grad()
def features_in_peer(name: str, photos: list[Image.Image]) -> torch.Tensor:
    if name.startswith("timm/"):
        model = timm.create_model(f"hf_hub:{name}", pretrained=True, num_classes=0).eval()
        prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
        return torch.as_tensor(model(torch.stack([prepare(photo) for photo in photos])))
    inputs = transformers.AutoImageProcessor.from_pretrained(name)(photos, return_tensors="pt")
    states = transformers.AutoModel.from_pretrained(name)(**inputs).last_hidden_state
    return torch.as_tensor(states.mean((2, 3)) if states.ndim == 4 else states[:, 0])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("net")
    parser.add_argument("photos", nargs="+")
    args = parser.parse_args()
    photos = [(ImageOps.exif_transpose(image) or image).convert("RGB") for image in map(Image.open, args.photos)]
    with tempfile.TemporaryDirectory() as folder:
        checker = Checker(args.net, Path(folder))
        for name in MODELS:
            checker.call("embed", name, *args.photos, "--out", checker.folder / "e.npy")
            ours = torch.tensor(np.load(checker.folder / "e.npy"))
            cosines = torch.cosine_similarity(ours, features_in_peer(name, photos))
            checker.report(name, {"1 - least cosine": 1 - float(cosines.min())}, 0.001)
        return checker.finish()


if __name__ == "__main__":
    sys.exit(main())
