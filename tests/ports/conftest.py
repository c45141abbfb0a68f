"""A small trained model of each task, and what the whole native library makes of one picture with each."""

import json
import os
import random
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

NET = os.path.abspath(os.environ.get("NET", "net"))
COLOURS = {"red": (230, 30, 30), "blue": (30, 30, 230)}
SMALL = ["--set", "width=96", "--set", "height=64", "--set", "hue=0"]

# A model's cfg and options, its set of pictures, and the calls to try.
RECIPES = {
    "classifier": (["cfg/photos.cfg", *SMALL, "--set", "epochs=6"], "classes", ["predict", "embed", "run"]),
    "multilabel": (["cfg/photos.cfg", *SMALL, "--set", "epochs=6", "--task", "multilabel"], "outlines", ["predict"]),
    "detector": (["cfg/detector.cfg", *SMALL, "--set", "epochs=8"], "outlines", ["predict", "run"]),
    "masks": (["cfg/detector.cfg", *SMALL, "--set", "epochs=8", "--task", "masks"], "outlines", ["predict"]),
    "rotated": (["cfg/detector.cfg", *SMALL, "--set", "epochs=8", "--task", "rotated"], "outlines", ["predict"]),
    "keypoints": (["cfg/detector.cfg", *SMALL, "--set", "epochs=8", "--task", "keypoints"], "points", ["predict"]),
    "segmenter": (["cfg/unet.cfg", *SMALL, "--set", "epochs=8"], "outlines", ["predict", "run"]),
    "table": (["cfg/penguins.cfg"], None, ["run"]),
    "text": (["cfg/lstm.cfg", "--set", "max_batches=30", "--set", "warmup=5"], "text.txt", ["generate"]),
}
QUANTIZED = ["classifier", "detector", "segmenter"]
CASES = [(name, call) for name, (_, _, calls) in RECIPES.items() for call in calls]
CASES += [(f"{name}-int8", "predict") for name in QUANTIZED]


def run(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def draw_sets(folder):
    """Each picture has one red or blue rectangle."""
    dice = random.Random(1)
    for i in range(48):
        split, number = "valid" if i % 6 < 2 else "train", i % 2
        name, colour = list(COLOURS.items())[number]
        x, y, w, h = dice.randint(4, 50), dice.randint(4, 28), dice.randint(20, 40), dice.randint(16, 30)
        picture = Image.fromarray(np.random.default_rng(i).integers(90, 150, (64, 96, 3), np.uint8))
        ImageDraw.Draw(picture).rectangle((x, y, x + w - 1, y + h - 1), colour)
        x, y, w, h = x / 96, y / 64, w / 96, h / 64
        rows = {
            f"classes/{split}/{name}": None,
            f"outlines/{split}": [x, y, x + w, y, x + w, y + h, x, y + h],
            f"points/{split}": [x + w / 2, y + h / 2, w, h, x + w / 2, y, 2, x + w / 2, y + h, 2],
        }
        for place, row in rows.items():
            (folder / place).mkdir(parents=True, exist_ok=True)
            picture.save(folder / place / f"{i}.png")
            if row:
                (folder / place / f"{i}.txt").write_text(" ".join(map(str, [number, *row])))
    described = f"train: train\nval: valid\nnames: {list(COLOURS)}\n"
    (folder / "outlines/data.yaml").write_text(described)
    (folder / "points/data.yaml").write_text(described + "kpt_shape: [2, 3]\nflip_idx: [0, 1]\n")
    (folder / "text.txt").write_text("abcdefgh" * 4000)
    (folder / "pixels").write_bytes(Image.open(folder / "outlines/valid/0.png").tobytes())


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    draw_sets(folder)
    for name, (words, data, _) in RECIPES.items():
        run(NET, "train", *words, *(["--data", folder / data] if data else []), "--out", folder / name)
        model = shutil.copy(next((folder / name).glob("*.safetensors")), folder / f"{name}.safetensors")
        if name in QUANTIZED:
            run(NET, "quantize", model, folder / f"{name}-int8.safetensors", "--data", folder / data, "--max-drop", 100)
    return folder


def build_project(folder, prefix, library, *options):
    """Builds a copy of project/, outside the checkout."""
    source = shutil.copytree(Path(__file__).parent / "project", folder / "source")
    run("cmake", "-S", source, "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}", f"-DLIBRARY={library}", *options)
    run("cmake", "--build", folder)
    return next(folder.glob("describe*"))


@pytest.fixture(scope="session")
def native(models, tmp_path_factory):
    """What each of CASES gives."""
    folder = tmp_path_factory.mktemp("native")
    run("make", "install", f"PREFIX={folder}/prefix")
    program = build_project(folder, folder / "prefix", "dusknet")
    return {
        (name, call): json.loads(run(program, models / f"{name}.safetensors", call, models / "pixels"))
        for name, call in CASES
    }


def assert_close(found, expected, scale=1):
    """Numbers agree within 1e-4: of the picture's width for places, and of the largest for a tensor."""
    if isinstance(expected, dict):
        assert found.keys() == expected.keys()
        for key in expected:
            assert_close(found[key], expected[key], 96 if key in ("box", "keypoints", "corners") else 1)
    elif isinstance(expected, list) and expected and isinstance(expected[0], int | float):
        assert found == pytest.approx(expected, abs=1e-4 * max(scale, *map(abs, expected)))
    elif isinstance(expected, list):
        assert len(found) == len(expected)
        for pair in zip(found, expected):
            assert_close(*pair, scale)
    else:
        assert found == pytest.approx(expected, abs=1e-4)
