"""Check `net export` with ONNX's checker and ONNX Runtime.

Outputs must be within 1e-4 of the largest of `net run`. A detector's boxes must, after the same
suppression, be those of `net test --json`. Without cfgs, it checks the bundled ones and a small
network for each layer and activation. NAME.weights beside a cfg is used; other weights are random.
Making those for a deep network needs PyTorch, so --no-deep leaves such cfgs out. Each export is also
imported again, and must then give what its cfg gave.
"""

from __future__ import annotations

import argparse
import json
import re
import struct
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from tests.peers.checks import Checker, iou, relative_error, write_ppm

ROOT = Path(__file__).parents[2]
DEEP = 16  # A network with more weighted layers than this is deep.
IMAGE_INPUT = "width=12 height=8 channels=3 [conv] filters=8 activation=linear"
ACTIVATIONS = """linear relu leaky revleaky relie logistic tanh loggy ramp elu selu relu6 hardtan lhtan plse stair swish
    mish hard_mish gelu exact_gelu hard_sigmoid hard_swish
    normalize_channels normalize_channels_softmax normalize_channels_softmax_maxval""".split()
TERMS = "[conv] filters=3 [conv] filters=5 [shortcut] from=0,1"
YOLO = "[conv] filters=16 activation={} [yolo] classes=3 num=3 anchors=2,3,4,2,5,6"
LEVEL = "[conv] filters=20 activation=linear [route] layers=-2 [conv] filters=3 activation=linear"
# Each follows IMAGE_INPUT, whose layer gives it values of both signs.
SMALL_NETWORKS = [f"[upsample] stride=1 scale=4 [activation] activation={name}" for name in ACTIVATIONS] + [
    "[conv] filters=6 size=3 pad=1 stride_x=2 groups=2 batch_normalize=1",
    "[conv] filters=3 size=3 pad=1 dilation=2", "[conv] size=3 dilation=2", "[conv] size=3 padding=6 dilation=3",
    "[connected] output=5 batch_normalize=1 [dropout] [softmax] [cost]", "[softmax] groups=3 temperature=2",
    "[softmax] spatial=1 temperature=2", "[conv] filters=3 [segment]", "[avgpool] [multilabel]",
    "[maxpool] size=2", "[maxpool] size=3 stride=2 stride_y=3", "[maxpool] size=5 stride=5 padding=0",
    "[conv] size_x=5 size_y=2 pad=1 batch_normalize=1 epsilon=0.1", "[conv] size=3 stride=2 padding_right=1",
    "[conv] size=3 padding_top=2", "[maxpool] size=3 padding=0 padding_left=2", "[global_maxpool]",
    "[local_avgpool] size=3 count_padding=1", "[channel_shuffle] groups=4", "[batchnorm] activation=relu",
    "[local_avgpool] size=4 stride=3", "[batchnorm]", "[upsample] stride=3 scale=2", "[upsample] stride=-2 scale=3",
    "[reorg] stride=2", "[reorg3d] stride=2", "[crop] crop_height=5 crop_width=8",
    "[avgpool] [scale_channels] from=0", "[conv] [scale_channels] from=0 scale_wh=1", "[conv] filters=8 [sam] from=0",
    "[conv] filters=4 [route] layers=0,1 groups=2 group_id=1", "[conv] filters=9 [shortcut] from=0 alpha=2 beta=3",
    "[conv] filters=3 stride=2 [shortcut] from=0", "[conv] filters=9 stride=2 [shortcut] from=0 activation=relu",
    "[conv] filters=3 stride=2 [route] layers=0 [shortcut] from=1 alpha=2 beta=3", TERMS,
    f"{TERMS} weights_type=per_feature weights_normalization=relu",
    f"{TERMS} weights_type=per_channel weights_normalization=softmax",
    "[layernorm] epsilon=0.1", "[layernorm] rms=1", "[position] [token] index=-3", "[position] class_token=1",
    "[conv] filters=12 activation=linear [attention] heads=2",
    "[conv] filters=9 activation=linear [attention] causal=1",
    f"{YOLO} mask=0,1 scale_x_y=1.2 [route] layers=0 [max] stride=2 {YOLO} mask=1,2".format("linear", "linear"),
    YOLO.format("logistic") + " mask=0,2 new_coords=1 scale_x_y=2 nms_kind=diounms beta_nms=0.8",
    "[conv] filters=16 activation=linear [region] classes=3 num=2 anchors=2,3,4,2 softmax=1",
    f"{LEVEL} [route] layers=0 [max] stride=2 {LEVEL} [detect] boxes=1,6 scores=3,8",
    "[conv] filters=4 [route] layers=0 [conv] filters=3 [conv] [detect] boxes=1 scores=3 objectness=4"
    " box_coding=offsets",
    *(f"{LEVEL} [route] layers=0 [conv] filters={channels} activation=linear [detect] boxes=1 scores=3 {keys}"
      for channels, keys in ((6, "keypoints=5"), (4, "angles=5"), (1, "angles=5"))),
    f"{LEVEL} [route] layers=0 [conv] filters=5 [upsample] [conv] filters=5"
    " [detect] boxes=1 scores=3 masks=5 prototypes=7",
]
ONE_OPERAND = "abs sign floor ceil round sqrt reciprocal exp log sin cos erf softplus detach".split()
TWO_OPERANDS = "add subtract multiply divide power minimum maximum modulo equal less greater".split()
SMALL_NETWORKS += [f"[elementwise] op=exp [elementwise] op={op} scale=2 shift=1" for op in ONE_OPERAND] + [
    f"[elementwise] op=exp [constant] shape=12,1 [elementwise] op=exp [elementwise] op={op} from=1 shift=1"
    for op in TWO_OPERANDS] + [
    "[elementwise] op=clamp min=0 [elementwise] op=logit value=0.1 [elementwise] op=where from=0 value=2",
    "[reshape] shape=4,2,-1,4 [transpose] order=2,0,1 [conv] filters=3 [reduce] op=mean axis=1 keep=0",
    "[slice] axis=0 step=-3 [slice] start=2 end=-1 [concat] from=2,2 axis=1 [reduce] op=max [reduce] axis=0",
    "[coordinates] [constant] shape=2,8 [matmul] from=1,2 [matmul] from=0 transpose_b=1 [softmax] axis=1",
    "[reduce] op=min [topk] k=3 axis=1 [gather] from=0,2 axis=1 [topk] k=2 smallest=1 output=values",
    "[reshape] shape=2,4,12,8 [slice] end=2 [grid_sample] from=1,2 [reduce] [elementwise] shape=2,4,12,3",
    "[slice] end=2 [grid_sample] from=0,1 align_corners=1 padding=border mode=nearest",
    "[resize] scale=2 [resize] height=5 width=31 coordinates=align_corners [resize] like=0 mode=nearest",
    "[deconv] filters=3 size=3 stride=2 pad=1 output_padding=1", "[constant] shape=5,8 [attention] heads=2 from=0,0",
    *(f"[slice] end=4 [detr] boxes=1 scores=0 scoring={kind}" for kind in ("sigmoid", "softmax")),
]
FLAT_NETWORK = "inputs=11 [connected] output=7 activation=leaky [connected] output=3 activation=linear [softmax]"
NORMALIZING_NETWORK = f"bgr=1 mean=0.1,0.2,0.3 std=0.5,0.4,0.3 {IMAGE_INPUT} [conv] size=3 pad=1"
STEPS_NETWORK = "inputs=3 time_steps=5 [connected] output=7 batch_normalize=1 [softmax]"
# Its ids are the 256 values that a pixel can have.
ID_NETWORK = "inputs=5 [embedding] vocabulary=256 output=3"
TIED_NETWORK = f"{ID_NETWORK} [position] [embedding] share_index=0"
# Every kind of layer that a quantized model runs on bytes, and one that it does not.
QUANTIZED_LAYERS = """[conv] filters=8 groups=8 size=3 pad=1 batch_normalize=1 activation=relu6
    [conv] filters=8 size=3 pad=1 activation=leaky [shortcut] from=0 activation=relu
    [maxpool] size=2 stride=2 [upsample] stride=2 [route] layers=5,0
    [conv] filters=4 activation=relu [conv] filters=4 groups=2 [connected] output=40 activation=linear"""
# Networks with any of these cannot be imported again.
ONE_WAY = re.compile(r"padding=6 dilation=3")


def is_recurrent(checker: Checker, cfg: Path) -> bool:
    """Such a network cannot be exported."""
    return any(layer["type"] in ("rnn", "gru", "lstm") for layer in checker.info(cfg)["layers"])


def is_deep(checker: Checker, cfg: Path) -> bool:
    return sum(layer["parameters"] > 0 for layer in checker.info(cfg)["layers"]) > DEEP


def random_tensors(layer: dict, section: str, random: np.random.Generator) -> list[np.ndarray]:
    """One layer's part of a weights file. `layer` is from `net info`, and `section` is its text in the cfg."""
    kind, count, channels = layer["type"], layer["parameters"], layer["output"][0]
    if kind == "multilabel":  # whose thresholds are no parameters
        return [random.uniform(0, 1, channels)]
    if count == 0 or kind not in ("convolutional", "connected", "batchnorm"):
        return [random.uniform(-1, 1, count)]
    biases = random.uniform(-0.5, 0.5, channels)
    normalization = [random.uniform(low, high, channels) for low, high in ((0.5, 1.5), (-0.5, 0.5), (0.5, 2))]
    if kind == "batchnorm":
        return [biases, *normalization]
    if not re.search(r"(?mi)^\s*batch_normalize\s*=\s*[1-9]", section):
        normalization = []
    # `net info` counts the biases and the scales as parameters, but not the means and variances.
    fan_in = count // channels - (2 if normalization else 1)
    weights = random.normal(0, (2 / fan_in) ** 0.5, channels * fan_in)
    return [biases, weights, *normalization] if kind == "connected" else [biases, *normalization, weights]


def random_weights(checker: Checker, cfg: Path) -> Path:
    """Arbitrary normalization statistics would make a deep network's signal explode or vanish, and hide errors.

    So a deep network gets its weights from reference.py, which measures the statistics with PyTorch.
    """
    path = checker.folder / "random.weights"
    if is_deep(checker, cfg):
        from tests.peers.reference import Network

        Network(cfg).randomize(0).save(path)
        return path
    random = np.random.default_rng(0)
    sections = re.split(r"(?m)^\s*\[", cfg.read_text(encoding="utf-8-sig"))[2:]
    tensors = [tensor for layer, section in zip(checker.info(cfg)["layers"], sections, strict=True)
               for tensor in random_tensors(layer, section, random)]
    path.write_bytes(struct.pack("<3iq", 0, 2, 0, 0) + np.concatenate(tensors).astype("<f4").tobytes())
    return path


def suppress(boxes: np.ndarray, scores: np.ndarray, threshold: float, exponent: str | None) -> np.ndarray:
    """Rows of class, probability and box. Boxes are fractions of the image."""
    kept = []
    for number, column in enumerate(scores.T):
        left = np.array([i for i in np.argsort(-column, kind="stable") if column[i] > threshold], int)
        while len(left):
            best, others = boxes[left[0]], boxes[left[1:]]
            kept.append([number, column[left[0]], *best])
            overlap = iou(best, others)
            if exponent:
                hull = np.maximum(best[:2] + best[2:], others[:, :2] + others[:, 2:])
                hull -= np.minimum(best[:2], others[:, :2])
                apart = best[:2] + best[2:] / 2 - others[:, :2] - others[:, 2:] / 2
                overlap -= ((apart**2).sum(1) / (hull**2).sum(1)) ** float(exponent)
            left = left[1:][overlap <= 0.45]
    return np.array(kept)


def detection_error(checker: Checker, cfg: Path, weights: Path, session: onnxruntime.InferenceSession,
                    pixels: np.ndarray) -> float:
    """The threshold falls in the widest gap after the 100th to 200th score, so rounding cannot cross it."""
    sides = np.tile(pixels.shape[2:0:-1], 2)
    boxes, scores = session.run(["boxes", "scores"], {"input": pixels.transpose(0, 3, 1, 2) / np.float32(255)})
    ranked = np.sort(scores[-1].ravel())[::-1][100:200]
    threshold = float(ranked[np.diff(ranked).argmin():][:2].mean())
    exponent = session.get_modelmeta().custom_metadata_map.get("beta_nms")
    theirs = suppress(boxes[-1] / sides, scores[-1], threshold, exponent)
    write_ppm(checker.folder / "image.ppm", pixels[-1])
    printed = checker.call("test", cfg, weights, checker.folder / "image.ppm", "--json", f"--thresh={threshold}")
    ours = np.array([[one["class"], one["probability"], *one["box"] / sides]
                     for one in json.loads(printed)["detections"]])
    if len(ours) != len(theirs):
        return np.inf
    distances = np.abs(ours[:, None] - theirs[None]).max(2)
    return float(max(distances.min(0).max(), distances.min(1).max()) / np.abs(ours[:, 1:]).max())


def check(checker: Checker, name: str, cfg: Path, weights: Path) -> None:
    path = checker.folder / "model.onnx"
    checker.call("export", cfg, weights, path)
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    info = checker.info(cfg)
    channels, height, width = info["input"]
    takes_ids = info["layers"][0]["type"] == "embedding"
    errors = {}
    one_view = "--set=test_flip=0", "--set=test_shift=0"
    for batch in (1, 3):
        pixels = np.random.default_rng(batch).integers(0, 256, (batch, height, width, channels), np.uint8)
        if session.get_outputs()[0].name == "boxes":
            errors[f"boxes, batch {batch}"] = detection_error(checker, cfg, weights, session, pixels)
            continue
        x = np.ascontiguousarray(pixels.transpose(0, 3, 1, 2) / np.float32(1 if takes_ids else 255))
        theirs = session.run(["output"], {"input": x})[0]
        # `run` normalizes an image's bytes, as the graph does its input. Floats go in unchanged.
        given = pixels.transpose(0, 3, 1, 2) if height > 1 else x
        ours = checker.run(cfg, weights, given, "--set=crop_fraction=1", *one_view)
        if info["layers"][-1]["type"] in ("detect", "detr"):  # whose probabilities the boxes' pixels would dwarf
            ours = ours.squeeze(2)
            errors[f"scores, batch {batch}"] = relative_error(theirs[:, 4:], ours[:, 4:])
        errors[f"batch {batch}"] = relative_error(theirs, ours) if theirs.shape == ours.shape else np.inf
    if not ONE_WAY.search(name):
        sample = np.random.default_rng(0).random((1, channels, height, width), np.float32)
        sample = np.floor(256 * sample) if takes_ids else sample
        again = checker.run(*checker.import_model(path)[:2], sample)
        errors["imported"] = relative_error(again, checker.run(cfg, weights, sample, *one_view))
    checker.report(f"{name} ", errors)


def check_small_network(checker: Checker, name: str, words: str) -> None:
    """`words` are the lines of a cfg that follow `[net]`."""
    cfg = checker.folder / "small.cfg"
    cfg.write_text("\n".join(["[net]", *words.split()]))
    check(checker, name, cfg, random_weights(checker, cfg))


def check_quantized(checker: Checker) -> None:
    """ONNX Runtime rounds differently, so a few bytes differ by one. But most outputs must be far nearer
    to the quantized model's than those are to the float model's."""
    cfg, quantized, path = (checker.folder / name for name in ("small.cfg", "model.int8", "model.onnx"))
    cfg.write_text("\n".join(["[net]", *IMAGE_INPUT.split(), *QUANTIZED_LAYERS.split()]))
    weights, photos = random_weights(checker, cfg), Path(tempfile.mkdtemp(dir=checker.folder))
    pixels = np.random.default_rng(0).integers(0, 256, (16, 8, 12, 3), np.uint8)
    for i, image in enumerate(pixels):
        write_ppm(photos / f"{i}.ppm", image)
    checker.call("quantize", cfg, weights, quantized, "--data", photos, "--max-drop=100")
    checker.call("export", cfg, quantized, path)
    onnx.checker.check_model(path, full_check=True)
    x = np.ascontiguousarray(pixels.transpose(0, 3, 1, 2) / np.float32(255))
    theirs = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"]).run(["output"], {"input": x})[0]
    ours = checker.run(cfg, quantized, x)
    share = np.median(np.abs(theirs - ours)) / np.median(np.abs(checker.run(cfg, weights, x) - ours))
    checker.report("quantized, as QDQ ", {"share of the quantizing error": float(share)}, tolerance=0.5)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("net", help="the program to check")
    parser.add_argument("cfgs", nargs="*", type=Path)
    parser.add_argument("--no-deep", action="store_true", help=f"skip cfgs with over {DEEP} weighted layers")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        checker = Checker(args.net, Path(folder))
        if not args.cfgs:
            for layers in SMALL_NETWORKS:
                check_small_network(checker, layers, f"{IMAGE_INPUT} {layers}")
            for words in (FLAT_NETWORK, NORMALIZING_NETWORK, STEPS_NETWORK, ID_NETWORK, TIED_NETWORK):
                check_small_network(checker, words, words)
            check_quantized(checker)
        for cfg in args.cfgs or sorted([*ROOT.glob("cfg/*.cfg"), *ROOT.glob("bench/cfg/*.cfg")]):
            if (args.no_deep and is_deep(checker, cfg)) or (not args.cfgs and is_recurrent(checker, cfg)):
                continue
            trained = cfg.with_suffix(".weights")
            check(checker, cfg.stem, cfg, trained if trained.exists() else random_weights(checker, cfg))
    return checker.finish()


if __name__ == "__main__":
    sys.exit(main())
