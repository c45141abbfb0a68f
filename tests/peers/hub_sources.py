"""Make models of timm and Transformers with random weights, saved as the hub has them.

Run as a program, it writes their miniatures to a folder such as tests/fixtures/import, each with its library's output.
"""

from __future__ import annotations

import argparse
import json
from functools import partial
from pathlib import Path

import numpy as np
import timm
import torch
from safetensors.torch import save_file
from timm.models._efficientnet_blocks import SqueezeExcite
from timm.models._efficientnet_builder import decode_arch_def
from torch import nn

from tests.peers.import_sources import probe, save_expected

# One of each kind that differs in more than its widths and depths.
TIMM_VARIANTS = """mobilenetv2_050 mobilenetv3_large_075 mobilenetv3_large_150d mobilenetv3_small_050
    tf_mobilenetv3_small_075 tf_mobilenetv3_large_minimal_100 tf_mobilenetv3_small_minimal_100
    mobilenetv4_conv_small_035 mobilenetv4_conv_medium efficientnet_b1 tf_efficientnet_b0 tf_efficientnet_lite0
    efficientnet_em tf_efficientnet_es tf_efficientnetv2_b0 efficientnetv2_rw_s convnext_atto_ols convnext_tiny
    convnext_tiny_hnf""".split()


def randomize(model: nn.Module, x: torch.Tensor) -> nn.Module:
    """Leaves no layer trivial. The statistics start from those of x and of noise, so that x keeps its effect."""
    torch.manual_seed(0)
    model.eval().requires_grad_(False)
    for name, values in model.named_parameters():
        if values.ndim > 1:
            values.normal_(0, values[0].numel() ** -0.5)
        elif name.endswith("bias"):
            values.normal_(0.1, 0.2)
        else:
            values.uniform_(0.5, 1)

    def settle(layer: nn.Module, inputs: tuple[torch.Tensor]) -> None:
        variance, mean = torch.var_mean(inputs[0], (0, 2, 3))
        layer.running_mean.copy_(mean + 0.1 * torch.randn_like(mean))
        layer.running_var.copy_((variance + 0.1) * torch.empty_like(mean).uniform_(0.8, 1.2))

    hooks = [layer.register_forward_pre_hook(settle) for layer in model.modules() if hasattr(layer, "running_var")]
    model(torch.cat([x, torch.rand_like(x)]))
    for hook in hooks:
        hook.remove()
    return model


def save_timm(model: nn.Module, architecture: str, folder: Path, height: int, width: int) -> np.ndarray:
    """Returns its logits for probe()."""
    folder.mkdir(exist_ok=True)
    x = torch.from_numpy(probe(1, 3, height, width))
    tensors = randomize(model, x).state_dict()
    save_file({name: values for name, values in tensors.items() if values.ndim > 0}, folder / "model.safetensors")
    usual = {"input_size": [3, height, width], "mean": [0], "std": [1], "license": "mit"}
    (folder / "config.json").write_text(json.dumps({"architecture": architecture, "pretrained_cfg": usual}) + "\n")
    return model(x).numpy()


def small_timm_models() -> dict[str, nn.Module]:
    """By the architecture whose design each has. Between them, they have every kind of block."""
    def stages(text: str) -> dict[str, object]:
        return {"block_args": decode_arch_def([stage.split("+") for stage in text.split()]), "num_classes": 3,
                "stem_size": 4, "num_features": 6, "round_chs_fn": lambda channels: channels}

    hard_gate = partial(SqueezeExcite, gate_layer="hard_sigmoid", force_act_layer=nn.ReLU)
    return {
        "tf_mobilenetv3_small_100": timm.models.MobileNetV3(
            **stages("ds_r1_k3_s2_c4_se0.5_nre cn_r1_k3_s2_c4_nre ir_r1_k5_s2_e1_c4_se0.5 ir_r1_k3_s1_e2_c4"),
            act_layer=nn.Hardswish, se_layer=hard_gate, pad_type="same", norm_layer=partial(nn.BatchNorm2d, eps=1e-3)),
        "mobilenetv4_conv_small": timm.models.MobileNetV3(
            **stages("cn_r1_k3_s2_c4+cn_r1_k1_s1_c4 uir_r1_a3_k3_s2_e2_c4+uir_r1_a3_k0_s1_e1_c4"), head_norm=True),
        "efficientnetv2_s": timm.models.EfficientNet(
            **stages("cn_r1_k3_s1_c4_skip er_r1_k3_s2_e2_c4 ir_r2_k3_s2_e1_c4_se0.5"), act_layer=nn.SiLU),
        "convnext_large_mlp": timm.models.ConvNeXt(depths=(1, 1, 1, 1), dims=(4, 4, 3, 5), kernel_sizes=3,
                                                   head_hidden_size=6, num_classes=3),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    for name, model in small_timm_models().items():
        save_expected(folder / f"{name}.npy", save_timm(model, name, folder / name, 37, 44))


if __name__ == "__main__":
    main()
