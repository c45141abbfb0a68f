"""Export the families of networks that `net import` must take, as their own frameworks write them.

The weights are random, and the normalization's statistics are measured on random images, so that no
layer is trivial. `torch` needs torchvision and onnxscript, and `keras` needs tensorflow and tf2onnx.
With --small it writes only the miniatures of tests/fixtures/import, each with its framework's output.
"""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import onnx

if TYPE_CHECKING:
    import keras
    import torch

TORCHVISION = """resnet18 resnet50 resnext50_32x4d vgg11_bn densenet121 squeezenet1_1 mobilenet_v2 mobilenet_v3_large
    efficientnet_b0 shufflenet_v2_x1_0 regnet_y_400mf inception_v3""".split()
TIMM = ["tf_efficientnet_b0"]  # Its padding is computed from the input's shape.
KERAS = "ResNet50 ResNet50V2 DenseNet121 MobileNetV2 MobileNetV3Small EfficientNetB0 InceptionV3".split()
HUB_MODELS = ["timm/resnet18.a1_in1k", "timm/resnet50.a1_in1k", "microsoft/resnet-50",
              "google/vit-base-patch16-224", "timm/mobilenetv3_small_100.lamb_in1k", "timm/efficientnet_b0.ra_in1k",
              "timm/mobilenetv4_conv_small.e2400_r224_in1k", "timm/convnext_atto.d2_in1k"]
PHOTO = Path(__file__).parents[2] / "data/digit-scenes/valid/000.jpg"


def side_of(name: str) -> int:
    return 299 if name.lower().startswith("inception") else 224


def probe(*shape: int) -> np.ndarray:
    """The input that tests/convert/import_test.cpp gives the miniatures."""
    return (np.arange(np.prod(shape)) * 37 % 101 / 100).astype(np.float32).reshape(shape)


def save_expected(path: Path, output: object) -> None:
    np.save(path, np.asarray(output, np.float32))


def settle_torch(model: torch.nn.Module, side: int) -> torch.nn.Module:
    import torch

    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            torch.nn.init.uniform_(layer.weight, 0.5, 1)
            torch.nn.init.normal_(layer.bias, 0.3, 0.2)
            layer.momentum = 1
    with torch.no_grad():
        model.train()(torch.rand(2, 3, side, side))
    return model.eval()


def small_torch_network() -> torch.nn.Module:
    """A block from each family."""
    import torch
    from torch import nn
    from torchvision.models import densenet, shufflenetv2
    from torchvision.ops import Conv2dNormActivation as Conv
    from torchvision.ops import SqueezeExcitation

    class Residual(nn.Sequential):
        def forward(self, x: torch.Tensor) -> torch.Tensor:
            return torch.relu(x + super().forward(x))

    return nn.Sequential(
        Conv(3, 8, stride=2, activation_layer=nn.Hardswish), nn.MaxPool2d(3, 2, ceil_mode=True),
        Residual(Conv(8, 8, groups=2, activation_layer=nn.ReLU6), Conv(8, 8, (1, 3), activation_layer=None)),
        SqueezeExcitation(8, 2, nn.SiLU), SqueezeExcitation(8, 2, nn.GELU, nn.Hardsigmoid),
        shufflenetv2.InvertedResidual(8, 8, 1), densenet._DenseBlock(2, 8, 1, 2, 0),
        nn.BatchNorm2d(12, eps=0.01), nn.AvgPool2d(3, 1, 1), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(12, 5),
    )


def hub_model(name: str) -> tuple[Callable[[np.ndarray], np.ndarray], Callable[[Path], np.ndarray]]:
    """Functions from an input to its logits, and from a photo to its probabilities, by the model's own library."""
    import timm
    import torch
    import transformers
    from PIL import Image, ImageOps

    if name.startswith("timm/"):
        model = timm.create_model(f"hf-hub:{name}", pretrained=True).eval()
        prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    else:
        model = transformers.AutoModelForImageClassification.from_pretrained(name).eval()
        processor = transformers.AutoImageProcessor.from_pretrained(name)

        def prepare(image: Image.Image) -> torch.Tensor:
            return processor(image, return_tensors="pt").pixel_values[0]

    def run(x: np.ndarray) -> np.ndarray:
        output = model(torch.from_numpy(x))
        return getattr(output, "logits", output).detach().numpy()[0]

    def classify(photo: Path) -> np.ndarray:
        powers = np.exp(run(prepare(ImageOps.exif_transpose(Image.open(photo)).convert("RGB")).numpy()[None]))
        return powers / powers.sum()

    return run, classify


def save_small_resnets(folder: Path) -> None:
    """In the hub's form. timm's has every optional part, and Transformers' is stored as bfloat16."""
    import timm
    import torch
    import transformers
    from safetensors.torch import save_file

    x = torch.from_numpy(probe(1, 3, 32, 32))
    model = settle_torch(timm.models.ResNet(
        timm.models.resnet.Bottleneck, (2, 1, 1, 1), channels=(1, 1, 1, 2), cardinality=2, stem_type="deep",
        stem_width=2, avg_down=True, block_args={"attn_layer": "se"}, num_classes=3), 32)
    (folder / "timm").mkdir(exist_ok=True)
    save_file(model.state_dict(), folder / "timm/model.safetensors")
    usual = {"input_size": [3, 32, 32], "interpolation": "bicubic", "crop_pct": 0.9, "mean": [0.4, 0.5, 0.6],
             "std": [0.25, 0.5, 1]}
    config = {"architecture": "seresnext26d_32x4d", "model_args": {"num_classes": 3}, "pretrained_cfg": usual,
              "label_names": ["ant", "bee", "n3"], "label_descriptions": {"n3": "wasp"}}
    (folder / "timm/config.json").write_text(json.dumps(config) + "\n")
    save_expected(folder / "timm.npy", model(x).detach())

    other = settle_torch(transformers.ResNetForImageClassification(transformers.ResNetConfig(
        embedding_size=4, hidden_sizes=[4, 6], depths=[1, 1], layer_type="basic", hidden_act="gelu",
        downsample_in_first_stage=True, id2label={0: "cat", 1: "dog"})), 32).to(torch.bfloat16)
    other.save_pretrained(folder / "transformers")
    processor = {"size": {"shortest_edge": 32}, "resample": 2, "image_mean": 0.5, "image_std": [0.2, 0.3, 0.4]}
    (folder / "transformers/preprocessor_config.json").write_text(json.dumps(processor) + "\n")
    save_expected(folder / "transformers.npy", other.float()(x).logits.detach())


def export_torch(folder: Path, small: bool, only: list[str]) -> None:
    import timm
    import torch
    import torchvision

    torch.manual_seed(0)
    for name in ["small"] if small else only or TORCHVISION + TIMM:
        if small:
            model = small_torch_network()
        elif name in TIMM:
            model = timm.create_model(name, exportable=True)
        else:
            options = {"transform_input": True, "init_weights": False} if name == "inception_v3" else {}
            model = torchvision.models.get_model(name, **options)
        side = 32 if small else side_of(name)
        model = settle_torch(model, side)
        x = (torch.rand(2, 3, side, side),)
        torch.onnx.export(model, x, folder / f"{name}.old.onnx", dynamo=False, opset_version=11,
                          input_names=["x"], dynamic_axes={"x": {0: "batch"}})
        torch.onnx.export(model, (x[0][:1],), folder / f"{name}.new.onnx", dynamo=True, verbose=False)
    if small:
        save_expected(folder / "torch.npy", model(torch.from_numpy(probe(1, 3, 32, 32))).detach())
        save_small_resnets(folder)
        run, classify = hub_model(HUB_MODELS[0])
        save_expected(folder / "resnet18.npy", [run(probe(1, 3, 224, 224)), classify(PHOTO)])


def small_keras_network() -> keras.Model:
    import keras
    from keras import layers

    image = keras.Input((32, 32, 3))
    x = layers.Normalization(mean=[0.4, 0.5, 0.6], variance=[0.1, 0.2, 0.3])(layers.Rescaling(2, -1)(image))
    x = layers.Conv2D(8, 3, 2, "same", use_bias=False)(x)
    x = layers.Activation("hard_swish")(layers.BatchNormalization()(x))
    x = layers.DepthwiseConv2D(3, 2)(layers.ZeroPadding2D(((0, 1), (0, 1)))(x))
    x = layers.ReLU(6)(layers.BatchNormalization()(x))
    factors = layers.Reshape((1, 1, 8))(layers.GlobalAveragePooling2D()(x))
    x = x + x * layers.Conv2D(8, 1, activation="sigmoid")(factors)
    pooled = layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D(1)(x))
    x = layers.Concatenate()([pooled, layers.AveragePooling2D(3, 2, "same")(x)])
    return keras.Model(image, layers.Dense(5, "softmax")(layers.Flatten()(x)))


def export_keras(folder: Path, small: bool, only: list[str]) -> None:
    import keras
    import tensorflow as tf
    import tf2onnx

    keras.utils.set_random_seed(0)
    random = np.random.default_rng(0)
    for name in ["small"] if small else only or KERAS:
        model = small_keras_network() if small else getattr(keras.applications, name)(weights=None)
        shape = model.input_shape[1:] if small else (side_of(name), side_of(name), 3)
        for layer in model.layers:
            if isinstance(layer, keras.layers.BatchNormalization):
                layer.beta.assign(random.normal(0.3, 0.2, layer.beta.shape))
                layer.momentum = 0
        model(random.random((2, *shape), np.float32), training=True)
        for layer in model.layers:
            if isinstance(layer, keras.layers.Normalization):  # or tf2onnx makes these two inputs of the graph
                layer.mean, layer.variance = np.array(layer.mean), np.array(layer.variance)
        signature = [tf.TensorSpec((None, *shape), name="x")]
        function = tf.function(lambda x, model=model: model(x, training=False))
        tf2onnx.convert.from_function(function, signature, opset=15, output_path=folder / f"{name}.keras.onnx")
    if small:
        save_expected(folder / "keras.npy", model(probe(1, 3, 32, 32).transpose(0, 2, 3, 1)))


def remove_notes(path: Path) -> None:
    """Exporters note the source line of each node, which is most of a small file."""
    model = onnx.load(path, load_external_data=False)
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    graph.ClearField("value_info")
    onnx.save(model, path)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("framework", choices=["torch", "keras"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("only", nargs="*", help="the networks to export; the default is all")
    parser.add_argument("--small", action="store_true")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    (export_torch if options.framework == "torch" else export_keras)(options.folder, options.small, options.only)
    for path in options.folder.glob("small.*.onnx"):
        remove_notes(path)
    return 0


if __name__ == "__main__":
    sys.exit(main())
