"""Small networks and data, and ways to run the command and other Pythons."""

import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

import dusknet

CHECKOUT = Path(__file__).parents[2]
COMMAND = Path(sys.executable).with_name("dusknet")
PHOTO = dusknet.bundled("data/digit-scenes/valid/000.jpg")
DIGITS = dusknet.bundled("data/mnist-5k")

# Only a hang takes this long.
PATIENCE = 600

SMALL = """[net] width=8 height=8 channels=3 batch=8 epochs=3 learning_rate=0.05 flip=1
[convolutional] filters=6 size_y=3 size_x=1 pad=1 batch_normalize=1 activation=relu
[avgpool] [connected] output=3 activation=linear [softmax]"""


def write_cfg(name, words):
    Path(name).write_text("\n".join(words.split()))
    return name


def colours(count=48, classes=3):
    """Images whose class is their brightest channel."""
    y = np.arange(count) % classes
    x = np.random.default_rng(0).integers(0, 100, (count, 8, 8, 3), np.uint8)
    x[np.arange(count), :, :, y] += 150
    return x, y


def command(*words):
    return subprocess.run([COMMAND, *map(str, words)], check=True, stdout=subprocess.PIPE, text=True).stdout


def python_line(script):
    return [sys.executable, "-c", textwrap.dedent(script)]


def run_python(script):
    return subprocess.run(python_line(script), check=True, stdout=subprocess.PIPE, text=True, timeout=PATIENCE).stdout


def same_bytes(first, second):
    return Path(first).read_bytes() == Path(second).read_bytes()


def same_parameters(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[name], second[name]) for name in first)
