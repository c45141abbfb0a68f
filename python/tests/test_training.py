import copy
import json
import os
import pty
import re
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from support import (
    DIGITS,
    PATIENCE,
    SMALL,
    colours,
    command,
    python_line,
    same_bytes,
    same_parameters,
    write_cfg,
)

import dusknet

pytestmark = pytest.mark.filterwarnings("ignore:there are no samples to validate", "ignore:learning_rate=")


@pytest.mark.parametrize("threads", [1, 3])
def test_the_weights_are_those_of_the_command(threads):
    cfg = dusknet.bundled("cfg/mnist.cfg")
    settings = "--set", "max_batches=20", "--set", "burn_in=2", "--seed", 7, "--threads", threads
    command("train", cfg, "--out", "command", *settings)
    model = dusknet.load(cfg, threads=threads)
    model.train(DIGITS, max_batches=20, burn_in=2, seed=7)
    model.save("saved.weights")
    assert same_bytes("backup/mnist_final.weights", "command/mnist_final.weights")
    assert same_bytes("saved.weights", "command/mnist_final.weights")


def test_fitting_gives_the_weights_and_names_of_the_command(cfg, photos):
    command("train", cfg, "--data", photos, "--out", "first")
    for part in "train", "val":
        shutil.rmtree(f"photos/{part}/green")
    command("train", cfg, "first/small_final.weights", "--data", photos, "--fit", "--out", "command")
    model = dusknet.load(cfg, "first/small_final.weights", names="first/small.names")
    history = model.train(photos, fit=True)
    assert same_bytes(history.weights, "command/small_final.weights")
    assert model.names == dusknet.load(history.cfg, history.best).names == ("blue", "red")
    assert model.predict("photos/val/red/36.png")[0].name == "red"
    assert model.validate() == json.loads(command("valid", history.cfg, history.weights, "--data", photos, "--json"))


def test_arrays_train_as_their_files_do(model, cfg):
    x, y = colours()
    os.mkdir("arrays")
    for name, array in {"train_x": x, "train_y": y, "valid_x": x[:9], "valid_y": y[:9]}.items():
        np.save(f"arrays/{name}.npy", array)
    command("train", cfg, "--data", "arrays", "--out", "command")
    history = model.train((np.asfortranarray(x), y.tolist()), valid=(x[:9], y[:9].astype(np.int8)))
    assert same_bytes(history.weights, "command/small_final.weights")
    assert [(row["epoch"], row["step"]) for row in history] == [(1, 6), (2, 12), (3, 18)]
    assert history[-1]["valid_top1"] == model.validate((x, y))["top1"] == 1


@pytest.mark.filterwarnings("ignore:.*missing cell")
def test_a_table_keeps_its_encoding_through_training_and_copying():
    cfg = dusknet.bundled("cfg/penguins.cfg")
    command("train", cfg, "--out", "command", "--set", "epochs=3")
    model = dusknet.load(cfg)
    history = model.train(epochs=3)
    assert same_bytes(history.weights, "command/penguins_final.weights")
    with pytest.warns(UserWarning, match="all=True"):
        assert copy.copy(model).validate()["top1"] == history[-1]["valid_top1"]


def test_a_backbone_can_only_be_trained(cfg, photos):
    dusknet.load(cfg, seed=5).save("whole.weights")
    command("partial", cfg, "whole.weights", "first.weights", 1)
    command("train", cfg, "first.weights", "--data", photos, "--out", "command")
    model = copy.copy(dusknet.load(cfg, "first.weights"))
    with pytest.raises(dusknet.Error, match="only the first layers"):
        model.predict(colours()[0][0])
    assert same_bytes(model.train(photos).weights, "command/small_final.weights")
    history = dusknet.load(cfg).train(photos, weights="whole.weights", keep_layers=1)
    assert same_bytes(history.weights, "command/small_final.weights")


def test_a_run_that_the_callback_stops_resumes_to_the_same_weights(model, cfg):
    whole = dusknet.load(cfg).train(colours(), out="whole")
    first = model.train(colours(), callback=lambda row: row["epoch"] == 2)
    assert (first.finished, first) == (False, whole[:2])
    rest = model.train(colours(), resume=True, callback=lambda row: "only True stops it")
    assert (rest.finished, rest) == (True, whole[2:])
    assert same_bytes(rest.weights, whole.weights)


def test_an_exception_in_the_callback_leaves_a_checkpoint(model):
    with pytest.raises(dusknet.Error, match="being trained"):
        model.train(colours(), callback=lambda row: model.parameters())
    assert [row["epoch"] for row in model.train(colours(), resume=True)] == [2, 3]


def test_ctrl_c_leaves_a_checkpoint(cfg, photos):
    script = """
        import dusknet
        model = dusknet.load("small.cfg")
        try:
            model.train("photos", epochs=1_000_000, progress=False, callback=lambda row: print("epoch", flush=True))
        except KeyboardInterrupt:
            model.save("interrupted.weights")
        """
    with subprocess.Popen(python_line(script), stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        child.send_signal(signal.SIGINT)
        child.communicate(timeout=PATIENCE)
    assert child.returncode == 0
    assert same_bytes("interrupted.weights", "backup/small_last.weights")
    history = dusknet.load(cfg).train(photos, epochs=1_000_000, resume=True, callback=lambda row: True)
    assert history[0]["epoch"] > 1


def test_a_terminal_gets_a_bar(cfg, photos):
    ours, theirs = pty.openpty()
    script = "import dusknet; dusknet.load('small.cfg').train('photos')"
    subprocess.run(python_line(script), stderr=theirs, env={**os.environ, "TERM": "xterm"}, check=True)
    os.close(theirs)
    shown = b""
    with suppress(OSError):  # which is how a closed terminal ends
        while True:
            shown += os.read(ours, 4096)
    assert re.search(rb"\r\[#+\] step 15/15", shown)
    assert b"epoch 3/3  loss" in shown


def test_a_failed_run_leaves_the_model_as_it_was(model):
    before = model.parameters()
    with pytest.raises(dusknet.Error, match="such as learning_rate="):
        model.train(colours(), learning_rate=1e30)
    assert same_parameters(model.parameters(), before)


def test_an_autoencoder_needs_no_targets():
    cfg = write_cfg("auto.cfg", "[net] inputs=4 target=input batch=8 epochs=9 [connected] output=4 [cost]")
    history = dusknet.load(cfg).train((np.random.default_rng(0).random((32, 4)), None), learning_rate=0.1)
    assert history[-1]["loss"] < history[0]["loss"]


X, Y = colours()


@pytest.mark.parametrize(
    "arguments, words",
    [
        ({}, "names no data set"),
        ({"data": X}, "a path or a pair of arrays, (x, y), not ndarray"),
        ({"data": (X, Y, Y)}, "its length is 3"),
        ({"data": (X, Y[:5])}, "x has 48 samples, but y has 5 labels"),
        ({"data": (X, None)}, "needs targets"),
        ({"data": (X[:0], Y[:0])}, "x holds no samples"),
        ({"data": (X, Y.astype(str))}, "y must be an array of numbers"),
        ({"data": (X[:, :5] / 255, Y)}, "x is 48x5x8x3, but the network takes Nx3x8x8"),
        ({"data": (X * np.nan, Y)}, "must be finite"),
        ({"data": (X, Y + 1)}, "add fit=True"),
        ({"data": "photos", "valid": (X, Y)}, "valid goes only with data that is arrays"),
        ({"data": (X, Y), "epohcs": 2}, "Did you mean epochs?"),
        ({"data": (X, Y), "epochs": -2}, "epochs=-2: expected a whole number"),
        ({"data": (X, Y), "epochs": {}}, "epochs must be a number"),
        ({"data": (X, Y), "threads": 0}, "threads=0: expected a whole number from 1 to 1024"),
        ({"data": (X, Y), "resume": True}, "there is no run to resume"),
        ({"data": (X, Y), "callback": 1}, "callback must be a function"),
    ],
)
def test_a_mistake_says_what_was_expected(model, arguments, words):
    with pytest.raises(dusknet.Error, match=re.escape(words)):
        model.train(**arguments)
    assert not Path("backup").exists()


def test_a_misspelt_key_in_the_cfg_is_a_warning():
    with pytest.warns(UserWarning, match="Did you mean momentum") as caught:
        dusknet.load(write_cfg("typo.cfg", SMALL.replace("flip", "momentun")))
    assert caught[0].filename == __file__


def test_the_historys_cfg_keeps_the_options_that_shape_the_input(cfg, photos):
    model = dusknet.load(cfg, width=6, height=6)
    history = model.train(photos, mean=0.5, std=0.1)
    again = dusknet.load(history.cfg, history.weights)
    assert again.names == model.names
    assert list(again.predict("photos/val/red/36.png")) == list(model.predict("photos/val/red/36.png"))
    assert "mean" not in Path(cfg).read_text()


def test_the_length_given_to_train_wins(cfg):
    assert dusknet.load(cfg, epochs=3).train(colours(), max_batches=2)[-1]["step"] == 2


def test_pixels_that_are_floats_are_warned_of(model):
    x, y = colours()
    with pytest.warns(match="give them as uint8"):
        model.train((x.astype(np.float32), y), epochs=1, learning_rate=1e-4)


def test_save_does_not_replace_the_cfg(model, cfg):
    shutil.copy(cfg, "network.txt")
    for saved, path in (model, cfg), (model, "model.onnx"), (dusknet.load("network.txt"), "network.txt"):
        with pytest.raises(dusknet.Error, match=r"not a weights file|only export writes ONNX"):
            saved.save(path)
    assert Path(cfg).read_text() == Path("network.txt").read_text() == "\n".join(SMALL.split())
