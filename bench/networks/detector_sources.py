"""Write detectors into FOLDER, for import_race.py to time.

DETR has its published weights. D-FINE-N and Ultralytics's YOLO11n have random ones. The peers get each as ONNX, and
`net` gets the hub's folder where there is one. To race another graph, copy it there as NAME.new.onnx.
"""

from __future__ import annotations

import argparse
import contextlib
from pathlib import Path

import onnx
import torch
import transformers
import ultralytics

from tests.peers.hub_sources import detector_variants


class Predictions(torch.nn.Module):
    """Leaves out the outputs that only training needs."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        outputs = self.model(x)
        return outputs.logits, outputs.pred_boxes


def take_cosines_in_floats(path: str) -> None:
    """D-FINE makes its positions in doubles, for which ONNX Runtime has no Cos."""
    model = onnx.load(path)
    casts = [attribute for node in model.graph.node if node.op_type == "Cast" for attribute in node.attribute]
    for attribute in casts:
        attribute.i = onnx.TensorProto.FLOAT if attribute.i == onnx.TensorProto.DOUBLE else attribute.i
    tensors = [*model.graph.initializer, *(attribute.t for node in model.graph.node for attribute in node.attribute)]
    for tensor in tensors:
        if tensor.data_type == onnx.TensorProto.DOUBLE:
            tensor.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor).astype("f4"), tensor.name))
    onnx.save(model, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(exist_ok=True)
    detr = transformers.AutoModelForObjectDetection.from_pretrained("facebook/detr-resnet-50")
    dfine = transformers.AutoModelForObjectDetection.from_config(detector_variants()["D-FINE-N"])
    with contextlib.chdir(folder), torch.no_grad():
        for name, model, height, width in ("dfine-n", dfine, 640, 640), ("detr", detr, 800, 1066):
            model.save_pretrained(name)
            torch.onnx.export(Predictions(model).eval(), (torch.rand(1, 3, height, width),), f"{name}.new.onnx",
                              dynamo=False, opset_version=17)
            take_cosines_in_floats(f"{name}.new.onnx")
        Path(ultralytics.YOLO("yolo11n.yaml").export(format="onnx", simplify=False)).rename("yolo11n.new.onnx")


if __name__ == "__main__":
    main()
