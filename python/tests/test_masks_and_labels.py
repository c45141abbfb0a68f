"""Segmenters, several labels for a photo, and embeddings."""

import json
import pickle
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from support import PHOTO, SMALL, colours, command, write_cfg

import dusknet

SCENES = dusknet.bundled("data/digit-scenes")
SEGMENTER = """[net] width=80 height=60 channels=3 antialias=1 fit=1 batch=8 epochs=1 adamw=1 learning_rate=0.01
[convolutional] filters=8 size=3 pad=1 activation=relu [convolutional] filters=2 activation=linear [segment]"""


def test_a_mask_is_the_commands_and_scores_as_a_plain_count_does():
    model = dusknet.load(write_cfg("seg.cfg", SEGMENTER))
    history = model.train(SCENES, progress=False, epochs=2, class_weights="auto")
    results = model.predict(PHOTO)
    assert results.mask.shape == (240, 320) and results.mask.dtype == np.uint8
    assert results[0].probability == pytest.approx((results.mask == results[0].index).mean())
    command("test", "backup/seg.cfg", history.weights, PHOTO, "--masks", "masks")
    assert np.array_equal(results.mask, PIL.Image.open("masks/000.png"))
    assert np.array_equal(pickle.loads(pickle.dumps(results)).mask, results.mask)
    assert model.predict(PHOTO, tile=True).mask.shape == (240, 320)

    frames = list(model.stream(f"{SCENES}/valid"))
    found = np.stack([one.mask for one in frames])
    truth = np.stack([PIL.Image.open(f"{SCENES}/masks/valid/{Path(one.source).stem}.png") for one in frames])
    assert len(np.unique(found)) > 1
    ious = [((found == c) & (truth == c)).sum() / ((found == c) | (truth == c)).sum() for c in range(4)]
    assert model.validate()["miou"] == pytest.approx(np.mean(ious), abs=1e-4)


def test_several_labels_from_arrays():
    x, y = colours(96)
    x[::2, :, :, 2] = 200
    wanted = np.eye(3, dtype=np.float32)[y]
    wanted[::2, 2] = 1
    model = dusknet.load(write_cfg("tags.cfg", SMALL))
    history = model.train((x, wanted), valid=(x, wanted), task="multilabel", epochs=30, progress=False)
    assert history[-1]["valid_f1"] == 1
    assert {result.index for result in model.predict(x[0])} == {0, 2}
    assert "3.thresholds" in dusknet.load(history.model).parameters()


def test_embeddings_are_the_commands():
    model = dusknet.load(write_cfg("small.cfg", SMALL))
    model.save("small.safetensors")
    printed = json.loads(command("embed", "small.safetensors", PHOTO, "--json"))["embedding"]
    assert model.embed(PHOTO) == pytest.approx(printed, abs=1e-6)
    assert model.embed([PHOTO, PIL.Image.open(PHOTO)]).shape == (2, 6)
    assert model.embed([]).shape == (0, 6)
    with pytest.raises(dusknet.Error, match="absent.jpg"):
        model.embed("absent.jpg")
