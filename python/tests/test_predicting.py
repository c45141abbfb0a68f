import base64
import io
import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import PHOTO, colours, command

import dusknet

PIXELS = np.random.default_rng(1).integers(0, 256, (12, 20, 3), np.uint8)


def test_every_form_of_an_image_gives_the_same_results(model):
    Image.fromarray(PIXELS).save("a.png")
    expected = model.predict("a.png")
    assert len(expected) == 3
    forms = [
        Path("a.png"),
        Path("a.png").read_bytes(),
        bytearray(Path("a.png").read_bytes()),
        Image.open("a.png"),
        Image.open("a.png").convert("RGBA"),
        PIXELS,
        np.asfortranarray(PIXELS),
        PIXELS[::-1, :, ::-1].copy()[::-1, :, ::-1],
        PIXELS.repeat(2, axis=1)[:, ::2],
        np.dstack([PIXELS, PIXELS[..., 0]]),
        PIXELS / 255,
        (PIXELS / 255).astype(np.float16),
        PIXELS.astype(np.uint16) * 257,
    ]
    assert [model.predict(form) for form in forms] == [expected] * len(forms)
    assert model.predict(PIXELS[..., ::-1]) != expected


def test_grey_and_palette_images_are_taken_as_their_files(model):
    Image.fromarray(PIXELS[..., 0]).save("grey.png")
    Image.fromarray(PIXELS).quantize(8).save("palette.png")
    expected = model.predict("grey.png")[0].probability
    for grey in PIXELS[..., 0], PIXELS[..., :1], PIXELS[..., :2], Image.open("grey.png"):
        assert model.predict(grey)[0].probability == pytest.approx(expected, abs=1e-6)
    assert model.predict(Image.open("palette.png")) == model.predict("palette.png")


def test_deep_levels_are_taken_as_their_files(cfg):
    model = dusknet.load(cfg, levels=(7500, 7755))
    levels = PIXELS[..., 0].astype(np.uint16) + 7500
    Image.fromarray(levels).save("deep.png")
    expected = model.predict("deep.png")
    assert expected[0].probability == pytest.approx(model.predict(PIXELS[..., 0])[0].probability, abs=1e-6)
    forms = [levels, levels.astype(">u2"), levels.astype(np.int16), levels * 1.0, Image.open("deep.png")]
    forms.append(Image.fromarray(levels.astype(np.int32)))
    assert [model.predict(form) for form in forms] == [expected] * len(forms)
    assert model.predict(levels + 1) != expected


def test_bands_are_taken_as_the_pages_of_a_tiff(cfg):
    model = dusknet.load(cfg, channels=6)
    bands = np.dstack([PIXELS, PIXELS[::-1]])
    first, *others = (Image.fromarray(bands[..., band]) for band in range(6))
    first.save("bands.tif", save_all=True, append_images=others)
    assert model.predict(bands) == model.predict("bands.tif")


def test_a_pillow_image_is_turned_upright(model):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(PIXELS).save("turned.png", exif=exif)
    assert model.predict(Image.open("turned.png")) == model.predict(np.rot90(PIXELS, -1))


def test_a_list_gives_each_image_its_own_results(model):
    images = [*colours(300)[0], PHOTO, Path(PHOTO).read_bytes()]  # more than two batches
    for together, image in zip(model.predict(images), images, strict=True):
        alone = {result.index: result.probability for result in model.predict(image)}
        assert {result.index: result.probability for result in together} == pytest.approx(alone, abs=1e-6)
    assert model.predict([]) == []


def test_top_and_threshold_cut_the_results(model):
    everything = model.predict(PIXELS)
    assert model.predict(PIXELS, top=2) == everything[:2]
    assert model.predict(PIXELS, threshold=everything[1].probability + 1e-6) == everything[:1]
    assert model.predict(PIXELS, threshold=1) == []


def test_boxes_are_those_of_the_command():
    cfg = dusknet.bundled("cfg/detector.cfg")
    detector = dusknet.load(cfg, width=64, height=64)
    detector.save("random.weights")
    size = "--set", "width=64", "--set", "height=64"
    printed = json.loads(command("test", cfg, "random.weights", PHOTO, *size, "--thresh", 0, "--json"))
    results = detector.predict(PHOTO, threshold=0)
    assert len(results) == len(printed["detections"]) > 5
    for result, box in zip(results, printed["detections"]):
        assert result.index == box["class"]
        assert result.box == pytest.approx(box["box"], abs=1e-3)


def test_a_call_gives_what_run_does(model, cfg):
    x = np.random.default_rng(2).random((5, 3, 8, 16), np.float32)[..., ::2]
    model.save("small.weights")
    np.save("x.npy", x)
    command("run", cfg, "small.weights", "x.npy", "y.npy")
    assert np.array_equal(model(x), np.load("y.npy"))
    assert model(x[:0]).shape == (0, 3, 1, 1)


@pytest.mark.parametrize(
    "call, kind, words",
    [
        (lambda model: model.predict(None), TypeError, "a Pillow image or a NumPy array, not None"),
        (lambda model: model.predict([[PIXELS]]), TypeError, "not list"),
        (lambda model: model.predict(PIXELS.astype(int)), TypeError, "or of floats, not of int64"),
        (lambda model: model.predict(PIXELS * 1.0), ValueError, "from 0 to 1, but this runs from 0 to 255"),
        (lambda model: model.predict(PIXELS * np.nan), ValueError, "from 0 to 1"),
        (lambda model: model.predict(PIXELS.transpose(2, 0, 1)), ValueError, "has 20 channels, but the network"),
        (lambda model: model.predict(PIXELS[None]), ValueError, "give a list"),
        (lambda model: model.predict(PIXELS[:0]), ValueError, "not (0, 20, 3)"),
        (lambda model: model.predict(PIXELS, top=0), ValueError, "top must be at least 1"),
        (lambda model: model.predict(PIXELS, top=1.5), TypeError, "top must be a whole number"),
        (lambda model: model.predict(PIXELS, threshold=25), ValueError, "threshold must be from 0 to 1"),
        (lambda model: model.predict("a\0b"), ValueError, "must be a path"),
        (lambda model: model.predict("missing.png"), dusknet.Error, "missing.png"),
        (lambda model: model.predict([PIXELS, b"text"]), dusknet.Error, "image 1"),
        (lambda model: model.predict(b""), dusknet.Error, "image 0"),
        (lambda model: model(np.zeros((1, 8, 8, 3))), ValueError, "(N, 3, 8, 8), not (1, 8, 8, 3)"),
        (lambda model: model(np.zeros((1, 3, 8, 8), np.uint8)), TypeError, "float32, not of uint8"),
        (lambda model: model("x.npy"), TypeError, "array of numbers, not str"),
    ],
)
def test_a_mistake_says_what_was_expected(model, call, kind, words):
    with pytest.raises(kind, match=re.escape(words)) as caught:
        call(model)
    assert isinstance(caught.value, dusknet.Error)
    assert model.predict(PIXELS)


def test_a_notebook_shows_boxes_and_keeps_names_as_text():
    results = dusknet.Results([dusknet.Result("<b>cell", 0, 0.5, dusknet.Box(200, 200, 800, 400))])
    results._image = np.zeros((960, 1280, 3), np.uint8)
    page = results._repr_html_()
    assert "&lt;b&gt;cell" in page and "<b>" not in page
    picture = np.asarray(Image.open(io.BytesIO(base64.b64decode(re.search('base64,([^"]*)', page)[1]))))
    assert picture.shape == (480, 640, 3)
    assert picture[200, 98:103].max() > 100  # the box's left edge
    assert picture[200, 120:480].max() < 20
