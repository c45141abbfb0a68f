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
import transformers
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
        layer.bias.add_(0.5)  # with half of all ReLUs off, a deep random network magnifies rounding a thousandfold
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


def small_detector_configs() -> dict[str, transformers.PretrainedConfig]:
    """D-FINE's and RT-DETR's have two levels, with strides of 8 and 16."""
    both = {"d_model": 8, "encoder_ffn_dim": 6, "decoder_ffn_dim": 6, "encoder_attention_heads": 2,
            "decoder_attention_heads": 2, "encoder_layers": 1, "decoder_layers": 2, "num_queries": 5,
            "id2label": {0: "ant", 1: "bee", 2: "wasp"}}
    later = {**both, "encoder_hidden_dim": 8, "encoder_in_channels": [4, 6], "decoder_in_channels": [8, 8],
             "feat_strides": [8, 16], "encode_proj_layers": [1], "num_feature_levels": 2, "hidden_expansion": 0.5}
    stages = {"depths": [1, 1, 1], "hidden_sizes": [2, 4, 6], "embedding_size": 2, "out_indices": [2, 3]}
    hgnet = transformers.HGNetV2Config(
        **stages, stem_channels=[3, 2, 2], stage_in_channels=[2, 2, 4], stage_mid_channels=[2, 2, 2],
        stage_out_channels=[2, 4, 6], stage_num_blocks=[1, 1, 2], stage_downsample=[False, True, True],
        stage_light_block=[False, False, True], stage_kernel_size=[3, 3, 5], stage_numb_of_layers=[1, 2, 1],
        stage_downsample_strides=[2, 2, 2], use_learnable_affine_block=True)
    return {
        "detr": transformers.DetrConfig(
            **both, backbone_config=transformers.ResNetConfig(**stages, layer_type="basic")),
        "rt_detr": transformers.RTDetrConfig(
            **later, backbone_config=transformers.RTDetrResNetConfig(**stages, layer_type="basic")),
        "d_fine": transformers.DFineConfig(**later, backbone_config=hgnet, decoder_n_points=[2, 3], depth_mult=0.3,
                                           max_num_bins=8, lqe_hidden_dim=4),
    }


def detector_variants() -> dict[str, transformers.PretrainedConfig]:
    """With the widths and depths of published models."""
    nano = transformers.HGNetV2Config(
        stem_channels=[3, 16, 16], stage_in_channels=[16, 64, 256, 512], stage_mid_channels=[16, 32, 64, 128],
        stage_out_channels=[64, 256, 512, 1024], hidden_sizes=[64, 256, 512, 1024], stage_num_blocks=[1, 1, 2, 1],
        stage_numb_of_layers=[3, 3, 3, 3], use_learnable_affine_block=True, out_indices=[3, 4])
    r18 = {"encoder_in_channels": [128, 256, 512], "hidden_expansion": 0.5, "decoder_layers": 3, "num_labels": 80,
           "backbone_config": transformers.RTDetrResNetConfig(
               depths=[2, 2, 2, 2], hidden_sizes=[64, 128, 256, 512], layer_type="basic", out_indices=[2, 3, 4])}
    return {
        "DETR, saved again": transformers.DetrConfig.from_pretrained("facebook/detr-resnet-50", encoder_layers=1),
        "D-FINE-N": transformers.DFineConfig(
            backbone_config=nano, d_model=128, encoder_hidden_dim=128, encoder_ffn_dim=512, decoder_ffn_dim=512,
            encoder_in_channels=[512, 1024], decoder_in_channels=[128, 128], feat_strides=[16, 32], num_labels=80,
            encode_proj_layers=[1], num_feature_levels=2, decoder_n_points=[6, 6], decoder_layers=3,
            hidden_expansion=0.34, depth_mult=0.5),
        "D-FINE-L, wider": transformers.DFineConfig(
            encoder_hidden_dim=384, decoder_in_channels=[384] * 3, decoder_n_points=[3, 6, 3], reg_scale=8.0),
        "RT-DETR-R18": transformers.RTDetrConfig(**r18),
        "RT-DETRv2-R18": transformers.RTDetrV2Config(**r18),
        "RT-DETR-R50": transformers.RTDetrConfig(),
    }


def detections(model: nn.Module, x: np.ndarray) -> np.ndarray:
    """As [detr] gives them: for each query, its box in pixels and its classes' probabilities."""
    outputs = model(torch.from_numpy(x))
    scores = outputs.logits[0].sigmoid()
    if model.config.model_type == "detr":
        scores = outputs.logits[0].softmax(1)[:, :-1]
        scores *= scores == scores.max(1, keepdim=True).values
    return torch.cat([outputs.pred_boxes[0] * torch.tensor([x.shape[3], x.shape[2]] * 2), scores], 1).numpy()


def save_detector(config: transformers.PretrainedConfig, folder: Path, height: int, width: int) -> np.ndarray:
    """Returns its detections for probe()."""
    x = probe(1, 3, height, width)
    model = randomize(transformers.AutoModelForObjectDetection.from_config(config), torch.from_numpy(x))
    model.save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(json.dumps({"size": {"height": height, "width": width}}) + "\n")
    return detections(model, x)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    for name, model in small_timm_models().items():
        save_expected(folder / f"{name}.npy", save_timm(model, name, folder / name, 37, 44))
    for name, config in small_detector_configs().items():
        save_expected(folder / f"{name}.npy", save_detector(config, folder / name, 32, 48)[None])


if __name__ == "__main__":
    main()
