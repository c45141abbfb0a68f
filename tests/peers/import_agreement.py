"""Check `net import` against ONNX Runtime, timm and Transformers.

Outputs must be within 1e-4 of the largest of the source's. From a photo, the top class must be the
same, and its probability within 0.01. It always checks the miniatures in tests/fixtures/import, a
graph for each operator's odd cases, and timm's resnet18 from the hub against timm's recorded outputs.
That needs no PyTorch. --graphs adds the ONNX files in a folder, as import_sources.py writes them, and
--hub adds models from the hub, run by their own libraries. --variants adds one with random weights for each
kind within the hub's families.
"""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnxruntime
from tests.peers.checks import Checker, relative_error, write_ppm
from tests.peers.import_sources import HUB_MODELS, PHOTO, hub_model, probe
from onnx import numpy_helper

FIXTURES = Path(__file__).parents[2] / "tests/fixtures/import"
IMAGE = "N, 4, 9, 8"
# The operator set, the input's lengths, and nodes from x to y. A name such as w_4_4_3_3 is a random
# constant with those lengths.
ODD_CASES = {
    "same padding": (11, IMAGE, """a = Conv <auto_pad = "SAME_UPPER", strides = [2, 2]> (x, w_4_4_3_3)
        y = Conv <auto_pad = "SAME_LOWER"> (a, w_3_4_2_4, w_3)"""),
    "dilation": (13, IMAGE, """a = Conv <dilations = [2, 2], pads = [2, 2, 2, 2]> (x, w_4_4_3_3)
        y = Conv <dilations = [1, 3], pads = [0, 1, 0, 0], group = 2> (a, w_2_2_1_2)"""),
    "rounding up": (19, IMAGE, """a = MaxPool <kernel_shape = [3, 3], strides = [2, 2], ceil_mode = 1> (x)
        y = AveragePool <kernel_shape = [3, 3], strides = [2, 2], ceil_mode = 1, pads = [1, 1, 1, 1]> (a)"""),
    "zeros before pooling": (18, IMAGE, """p = Constant <value_ints = [1, 0, 2, 1]> ()
        axes = Constant <value_ints = [-2, -1]> ()  a = Pad (x, p, , axes)  b = MaxPool <kernel_shape = [3, 3]> (a)
        c = Pad (x, p, , axes)  d = AveragePool <kernel_shape = [3, 3]> (c)  y = Sub (b, d)"""),
    "bias and normalization": (15, IMAGE, """a = Conv (x, w_5_4_1_1, w_5)  v = Exp (w_5)
        b = BatchNormalization <epsilon = 0.2> (a, w_5, w_5, w_5, v)  c = Sub (w_5_1_1, b)  y = Div (c, w_1_5_1_1)"""),
    "branches from the input": (13, IMAGE, """a = Conv (x, w_4_4_1_1)  b = Tanh (a)  c = Add (b, x)
        d = Conv (x, w_1_4_1_1)  e = Mul (d, c)  y = Concat <axis = -3> (e, a, x)"""),
    "activations": (22, IMAGE, """a = Conv (x, w_4_4_3_3)  b = Gelu <approximate = "tanh"> (a)  c = Mish (a)
        d = Selu (a)  e = LeakyRelu (a)  f = Elu (a)  g = HardSwish (a)  h = HardSwish (g)
        y = Concat <axis = 1> (b, c, d, e, f, h)"""),
    "channels last": (13, "N, 9, 8, 6", """a = Transpose <perm = [0, 3, 1, 2]> (x)  b = Conv (a, w_5_6_3_3)
        c = Transpose <perm = [0, 2, 3, 1]> (b)  d = Mul (c, w_5)  e = ReduceMax <axes = [1, 2]> (d)
        f = Mul (d, e)  g = Flatten (f)  y = Gemm <alpha = 0.5, beta = 2.0> (g, w_210_3, w_1)"""),
    "a list": (11, "N, 7", "a = MatMul (x, w_7_5)  b = Add (a, w_5)  c = Sigmoid (b)  y = Softmax (c)"),
}
# The lengths of an input of uint8, and nodes from x to an image c.
BYTE_CASES = {
    "bytes": ("N, 3, 9, 8", "c = Cast <to = 1> (x)"),
    "scaled bytes, channels last": ("N, 9, 8, 3", """a = Transpose <perm = [0, 3, 1, 2]> (x)  b = Cast <to = 1> (a)
        s = Constant <value_float = 2.55> ()  c = Div (b, s)"""),
}


def odd_graph(operator_set: int, lengths: str, nodes: str) -> onnx.ModelProto:
    model = onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["" : {operator_set}]>
        graph (float[{lengths}] x) => (y) {{ {nodes} }}""")
    random = np.random.default_rng(0)
    for name in sorted({name for node in model.graph.node for name in node.input if name.startswith("w_")}):
        values = random.normal(size=[int(length) for length in name.split("_")[1:]])
        model.graph.initializer.append(numpy_helper.from_array(values.astype(np.float32), name))
    return model


def with_half_weights(model: onnx.ModelProto) -> onnx.ModelProto:
    """Each is cast back as it is read, so that ONNX Runtime computes in float32 as we do."""
    for tensor in model.graph.initializer:
        name, values = tensor.name, numpy_helper.to_array(tensor)
        if values.dtype == np.float32:
            tensor.CopyFrom(onnx.helper.make_tensor(f"{name}.half", onnx.TensorProto.FLOAT16, values.shape, values))
            model.graph.node.insert(0, onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))
    return model


def with_open_size(model: onnx.ModelProto) -> onnx.ModelProto:
    for dimension, name in zip(model.graph.input[0].type.tensor_type.shape.dim[2:], ("height", "width")):
        dimension.dim_param = name
    return model


def check_graph(checker: Checker, name: str, path: Path, size: tuple[int, int] | None = None) -> None:
    """`size` is the height and the width, if the graph leaves them open."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    # That optimizer merges zeros into max pooling's own padding, which changes the results below zero.
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"], disabled_optimizers=["Pad_Fusion"])
    batch, *lengths = session.get_inputs()[0].shape
    lengths = [lengths[0], *size] if size else lengths
    x = np.random.default_rng(0).random((batch if isinstance(batch, int) else 2, *lengths), np.float32)
    theirs = session.run(None, {session.get_inputs()[0].name: x})[0]
    cfg, weights, adds_softmax = checker.import_model(path, *([f"--size={size[1]}x{size[0]}"] if size else []))
    errors = {"output": relative_error(checker.run(cfg, weights, x, f"--layer={-2 if adds_softmax else -1}"), theirs)}
    if not adds_softmax and theirs.ndim == 2 and np.allclose(theirs.sum(1), 1):
        # Probabilities that are nearly even would hide errors, so their logarithms are centred and compared too.
        ours, theirs = np.log(checker.run(cfg, weights, x).reshape(theirs.shape) + 1e-30), np.log(theirs + 1e-30)
        errors["logits"] = relative_error(ours - ours.mean(), theirs - theirs.mean())
    checker.report(name, errors)


def check_made_graph(checker: Checker, name: str, model: onnx.ModelProto, size: tuple[int, int] | None = None) -> None:
    onnx.save(model, checker.folder / "made.onnx")
    check_graph(checker, name, checker.folder / "made.onnx", size)


def check_graph_of_bytes(checker: Checker, name: str, lengths: str, nodes: str) -> None:
    """From a photo, through a graph with one logit z, to the probability of its second class."""
    ending = "d = GlobalAveragePool (c)  e = Flatten (d)  z = MatMul (e, w_3_1)  y = Sigmoid (z)"
    model = odd_graph(13, lengths, f"{nodes} {ending}")
    model.graph.input[0].type.tensor_type.elem_type = onnx.TensorProto.UINT8
    model.graph.node.reverse()
    onnx.save(model, checker.folder / "made.onnx")
    pixels = np.random.default_rng(0).integers(0, 3, (9, 8, 3), np.uint8)
    write_ppm(checker.folder / "image.ppm", pixels)
    x = pixels[None] if lengths.endswith("3") else pixels.transpose(2, 0, 1)[None]
    theirs = onnxruntime.InferenceSession(checker.folder / "made.onnx").run(None, {"x": x})[0]
    cfg, weights, _ = checker.import_model(checker.folder / "made.onnx")
    found = json.loads(checker.call("test", cfg, weights, checker.folder / "image.ppm", "--json"))["predictions"]
    ours = np.array([one["probability"] for one in found if one["class"] == 1])
    checker.report(name, {"probability": relative_error(ours, theirs)})


def check_hub_model(checker: Checker, name: str, logits: np.ndarray, photos: list[Path],
                    probabilities: Callable[[Path], np.ndarray]) -> None:
    """`logits` are the source's for probe()."""
    cfg, weights, _ = checker.import_model(name)
    ours = checker.run(cfg, weights, probe(1, 3, 224, 224), "--layer=-2")
    checker.report(name, {"output": relative_error(ours, logits)})
    errors = []
    for photo in photos:
        theirs = probabilities(photo)
        best = json.loads(checker.call("test", cfg, weights, photo, "--json"))["predictions"][0]
        errors.append(abs(best["probability"] - theirs.max()) if best["class"] == theirs.argmax() else np.inf)
    checker.report(name, {f"worst probability of {len(photos)} photos": max(errors)}, 0.01)


def check_dinov2(checker: Checker, name: str, photos: list[Path]) -> None:
    """It has no classifier, so its features are compared: at two sizes, and then for photos as it prepares them."""
    import torch
    import transformers
    from PIL import Image

    model = transformers.AutoModel.from_pretrained(name).eval().requires_grad_(False)
    for height, width in ((140, 322), (224, 224)):
        cfg, weights, _ = checker.import_model(name, *([] if height == width else [f"--size={width}x{height}"]))
        x = probe(1, 3, height, width)
        theirs = model(torch.from_numpy(x))
        tokens = checker.run(cfg, weights, x, "--layer=-2")[:, :, 0].transpose(0, 2, 1)
        checker.report(f"{name} {width}x{height} ", {
            "output": relative_error(checker.run(cfg, weights, x), theirs.pooler_output.numpy()),
            "all tokens": relative_error(tokens, theirs.last_hidden_state.numpy())})
    processor = transformers.AutoImageProcessor.from_pretrained(name)
    x = processor([Image.open(photo).convert("RGB") for photo in photos], return_tensors="pt").pixel_values
    error = relative_error(checker.run(cfg, weights, x.numpy()), model(x).pooler_output.numpy())
    checker.report(name, {f"output for {len(photos)} photos": error})


def check_timm_variants(checker: Checker) -> None:
    """One side is odd and one even, since TensorFlow's padding differs between them."""
    import timm

    from tests.peers.hub_sources import TIMM_VARIANTS, save_timm

    for name in TIMM_VARIANTS:
        theirs = save_timm(timm.create_model(name), name, checker.folder / "source", 64, 75)
        cfg, weights, _ = checker.import_model(checker.folder / "source")
        ours = checker.run(cfg, weights, probe(1, 3, 64, 75), "--layer=-2")
        checker.report(name, {"output": relative_error(ours, theirs)})


def check_detector(checker: Checker, name: str, source: str | Path, theirs: np.ndarray, x: np.ndarray) -> None:
    """Queries that are about equally sure may change places, so each of theirs is paired with our nearest."""
    cfg, weights, _ = checker.import_model(source, f"--size={x.shape[3]}x{x.shape[2]}")
    ours = checker.run(cfg, weights, x)[0, :, 0].T
    ours = ours[np.abs(theirs[:, None] - ours).sum(2).argmin(1)]
    checker.report(name, {"boxes": relative_error(ours[:, :4], theirs[:, :4]),
                          "scores": relative_error(ours[:, 4:], theirs[:, 4:])})


def check_detr(checker: Checker, name: str) -> None:
    import transformers

    from tests.peers.hub_sources import detections

    model = transformers.AutoModelForObjectDetection.from_pretrained(name).eval().requires_grad_(False)
    x = probe(1, 3, 150, 200)
    check_detector(checker, name, name, detections(model, x), x)


def check_detector_variants(checker: Checker) -> None:
    from tests.peers.hub_sources import detector_variants, save_detector

    for name, config in detector_variants().items():
        height, width = (256, 320) if name == "D-FINE-N" else (128, 160)  # enough for 300 queries
        theirs = save_detector(config, checker.folder / "detector", height, width)
        check_detector(checker, name, checker.folder / "detector", theirs, probe(1, 3, height, width))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("net", help="the program to check")
    parser.add_argument("--graphs", type=Path)
    parser.add_argument("--hub", action="store_true")
    parser.add_argument("--variants", action="store_true")
    parser.add_argument("--photos", nargs="+", type=Path, default=[PHOTO], help="for --hub")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        checker = Checker(args.net, Path(folder))
        for path in sorted(FIXTURES.glob("*.onnx")):
            check_graph(checker, path.name, path)
        check_made_graph(checker, "float16 weights", with_half_weights(onnx.load(FIXTURES / "small.new.onnx")))
        check_made_graph(checker, "open size", with_open_size(onnx.load(FIXTURES / "small.old.onnx")), (45, 38))
        for name, case in ODD_CASES.items():
            check_made_graph(checker, name, odd_graph(*case))
        for name, (lengths, nodes) in BYTE_CASES.items():
            check_graph_of_bytes(checker, name, lengths, nodes)
        logits, probabilities = np.load(FIXTURES / "resnet18.npy")
        check_hub_model(checker, HUB_MODELS[0], logits, [PHOTO], lambda _: probabilities)
        for path in sorted(args.graphs.glob("*.onnx")) if args.graphs else []:
            check_graph(checker, path.name, path)
        for name in HUB_MODELS if args.hub else []:
            run, classify = hub_model(name)
            check_hub_model(checker, name, run(probe(1, 3, 224, 224)), args.photos, classify)
        if args.hub:
            check_dinov2(checker, "facebook/dinov2-small", args.photos)
            check_detr(checker, "facebook/detr-resnet-50")
        if args.variants:
            check_timm_variants(checker)
            check_detector_variants(checker)
    return checker.finish()


if __name__ == "__main__":
    sys.exit(main())
