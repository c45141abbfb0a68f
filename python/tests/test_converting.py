import json
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from support import CHECKOUT, colours, command, same_bytes, same_parameters

import dusknet


@pytest.fixture
def trained(model, photos):
    model.train(photos, epochs=6)
    return model


WEIGHTS = "backup/small_final.weights"


def test_export_writes_what_the_command_does(trained, cfg):
    trained.export("python.onnx")
    command("export", cfg, WEIGHTS, "command.onnx")
    assert same_bytes("python.onnx", "command.onnx")


def test_quantize_writes_what_the_command_does(photos):
    cfg = dusknet.bundled("cfg/mnist.cfg")
    model = dusknet.load(cfg)
    weights = model.train(photos, fit=True, epochs=2, burn_in=0).weights
    before = model.parameters()
    report = model.quantize("python.int8", photos, max_drop=100)
    printed = command("quantize", "backup/mnist.cfg", weights, "command.int8", "--max-drop", 100, "--json")
    assert same_bytes("python.int8", "command.int8")
    assert report["int8_layers"] == json.loads(printed)["int8_layers"] != []
    assert same_parameters(model.parameters(), before)

    small = dusknet.load("backup/mnist.cfg", "python.int8")
    assert small.validate()["top1"] == report["int8"]["score"]
    with pytest.raises(dusknet.Error, match="quantized"):
        small.train()


def test_a_saved_model_is_whole_and_the_safetensors_library_reads_it(trained):
    trained.save("one.safetensors")
    assert same_parameters(load_file("one.safetensors"), trained.parameters())
    with safe_open("one.safetensors", "np") as file:
        metadata = file.metadata()
    assert metadata["dusknet"] == "1" and "[convolutional]" in metadata["cfg"]
    assert json.loads(metadata["names"]) == list(trained.names)

    # The library lays the file out in its own way, which the checksum allows.
    tensors = load_file("one.safetensors")
    save_file(tensors, "again.safetensors", metadata)
    image = colours()[0][0]
    assert dusknet.load("again.safetensors").predict(image) == trained.predict(image)
    tensors["2.biases"] += 1
    save_file(tensors, "changed.safetensors", metadata)
    with pytest.raises(dusknet.Error, match="damaged"):
        dusknet.load("changed.safetensors")


def test_the_integers_of_a_model_file_stand_for_its_parameters():
    path = CHECKOUT / "tests/fixtures/model-1-int8.safetensors"
    tensors, parameters = load_file(path), dusknet.load(path).parameters()
    for layer in (0, 1, 5):
        integers = tensors[f"{layer}.weights"]
        assert integers.dtype == np.int8
        assert np.array_equal((integers.T * tensors[f"{layer}.weight_scales"]).T, parameters[f"{layer}.weights"])


def test_one_word_names_a_model_to_fit(photos):
    source = CHECKOUT / "tests/fixtures/import/timm"
    model = pickle.loads(pickle.dumps(dusknet.load(source)))
    history = model.train(photos, epochs=1)
    assert model.names == dusknet.load(history.model).names == ("blue", "green", "red")
    command("train", source, "--data", photos, "--set", "epochs=1", "--out", "command")
    assert same_parameters(load_file(history.model), load_file("command/timm.safetensors"))
    assert dusknet.import_model(source, "m.safetensors").names == dusknet.load(source).names
    with pytest.raises(dusknet.Error, match="No such file"):
        dusknet.load("backup/tim.safetensors")


def test_import_writes_what_the_command_does():
    source = CHECKOUT / "tests/fixtures/import/timm"
    Path("command").mkdir()
    command("import", source, "command/m", "--size", "48x32", "--mean", "0.1,0.2,0.3", "--bgr")
    model = dusknet.import_model(source, "m", size=(48, 32), mean=(0.1, 0.2, 0.3), bgr=True)
    assert model.input_shape == (3, 32, 48)
    assert same_bytes("m.cfg", "command/m.cfg") and same_bytes("m.weights", "command/m.weights")
    with pytest.raises(dusknet.Error, match="add force=True"):
        dusknet.import_model(source, "m")


def test_other_files_are_not_replaced(trained, cfg):
    Path("notes.txt").write_text("mine")
    with pytest.raises(dusknet.Error, match="not a quantized model.*force=True"):
        trained.quantize("notes.txt")
    with pytest.raises(dusknet.Error, match="not an ONNX model"):
        trained.export(cfg)
    assert Path("notes.txt").read_text() == "mine"


def test_validate_takes_the_options_of_the_command(trained):
    x, y = colours()
    assert len(trained.validate((x, (y + 1) % 3), mistakes=2)["mistakes"]) == 2
    with pytest.raises(dusknet.Error, match="Did you mean mistakes"):
        trained.validate(mistake=2)
    with pytest.raises(dusknet.Error, match="iou needs a detector"):
        trained.validate(iou=0.7)


def test_parameters_have_the_layouts_of_pytorch(trained):
    values = trained.parameters()
    x = np.random.default_rng(3).random((2, 3, 8, 8), np.float32)
    rows = np.lib.stride_tricks.sliding_window_view(np.pad(x, [(0, 0), (0, 0), (1, 1), (0, 0)]), (3, 1), (2, 3))
    sums = np.einsum("ncyxij,fcij->nyxf", rows, values["0.weights"])
    normal = (sums - values["0.rolling_mean"]) / np.sqrt(values["0.rolling_variance"] + 1e-5)
    features = np.maximum(normal * values["0.scales"] + values["0.biases"], 0).mean((1, 2))
    odds = np.exp(features @ values["2.weights"].T + values["2.biases"])
    assert trained(x)[..., 0, 0] == pytest.approx(odds / odds.sum(1, keepdims=True), abs=1e-5)  # float32's rounding


def test_parameters_that_are_set_are_used_and_trained_from(trained, cfg, photos):
    other = dusknet.load(cfg, names="backup/small.names")
    image = colours()[0][0]
    assert other.predict(image) != trained.predict(image)
    other.set_parameters(trained.parameters())
    assert other.predict(image) == trained.predict(image)
    with pytest.warns(UserWarning, match="suits training from scratch"):
        assert other.train(photos, out="a") == trained.train(photos, out="b")


@pytest.mark.parametrize(
    "wrong, words",
    [
        ({"1.weights": [0]}, "there is no parameter '1.weights'"),
        ({"2.weights": np.zeros((6, 3))}, "the shape (3, 6), not (6, 3)"),
        ({"2.biases": [0, 0, np.inf]}, "must be finite"),
        ({"0.rolling_variance": -np.ones(6)}, "must not be negative"),
    ],
)
def test_one_wrong_parameter_changes_none(model, wrong, words):
    before = model.parameters()
    with pytest.raises(dusknet.Error, match=re.escape(words)):
        model.set_parameters({"0.biases": np.ones(6), **wrong})
    assert same_parameters(model.parameters(), before)
