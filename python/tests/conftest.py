from pathlib import Path

import pytest
from PIL import Image
from support import SMALL, colours, write_cfg

import dusknet


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cfg(in_empty_folder):
    return write_cfg("small.cfg", SMALL)


@pytest.fixture
def model(cfg):
    return dusknet.load(cfg)


@pytest.fixture
def photos(in_empty_folder):
    """A data set of class folders, with a validation part."""
    for number, (image, label) in enumerate(zip(*colours())):
        folder = Path("photos", "train" if number < 36 else "val", ["red", "green", "blue"][label])
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / f"{number}.png")
    return "photos"
