"""Tiles, videos, folders and tables give what the command gives."""

import json
import pickle
import shutil
import subprocess
import threading

import numpy as np
import pytest
from PIL import Image
from support import PHOTO, command, run_python

import dusknet

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")


@pytest.fixture
def detector(in_empty_folder):
    dusknet.load(dusknet.bundled("cfg/detector.cfg"), width=64, height=64).save("detector.safetensors")
    return dusknet.load("detector.safetensors")


@pytest.fixture
def clip(in_empty_folder):
    subprocess.run("ffmpeg -v error -f lavfi -i testsrc=size=64x48:rate=10 -t 2 clip.mp4".split(), check=True)
    return "clip.mp4"


def printed(*words):
    return [json.loads(line) for line in command("test", *words, "--json").splitlines()]


def assert_same_boxes(results, line):
    assert results
    assert [result.index for result in results] == [found["class"] for found in line["detections"]]
    for result, found in zip(results, line["detections"]):
        assert [result.probability, *result.box] == pytest.approx([found["probability"], *found["box"]], rel=1e-5)


def test_tiles(detector):
    tiled = detector.predict(PHOTO, 5, 0, tile=True)
    assert_same_boxes(tiled, *printed("detector.safetensors", PHOTO, "--tile", "--top", 5, "--thresh", 0))
    assert tiled != detector.predict(PHOTO, 5, 0)
    assert detector.predict([PHOTO, np.asarray(Image.open(PHOTO))], 5, 0, tile=True) == [tiled, tiled]


def test_chosen_classes(detector):
    chosen = detector.predict(PHOTO, 5, 0, classes=[0, "2"])
    assert {result.index for result in chosen} <= {0, 2}
    assert_same_boxes(chosen, *printed("detector.safetensors", PHOTO, "--classes", "0,2", "--top", 5, "--thresh", 0))


@needs_ffmpeg
def test_a_video(detector, clip):
    frames = list(detector.stream(clip, top=3, threshold=0))
    lines = printed("detector.safetensors", clip, "--top", 3, "--thresh", 0)
    assert [(frame.frame, frame.time) for frame in frames] == [(i, i / 10) for i in range(20)]
    for frame, line in zip(frames, lines, strict=True):
        assert_same_boxes(frame, line)
    assert pickle.loads(pickle.dumps(frames[3])).frame == 3


@needs_ffmpeg
def test_leaving_the_loop_ends_the_video_and_the_model_is_free_within_it(detector, clip):
    threads = threading.active_count()
    for frame in detector.stream(clip, draw="drawn.mp4"):
        assert detector.predict(PHOTO, 1, 0)
        if frame.frame == 2:
            break
    assert threading.active_count() == threads
    assert len(list(detector.stream("drawn.mp4"))) == 3


@needs_ffmpeg
def test_a_program_may_end_within_a_video(detector, clip):
    run_python("""
        import dusknet
        frames = dusknet.load("detector.safetensors").stream("clip.mp4", draw="drawn.mp4")
        next(frames)
        """)
    assert len(list(detector.stream("drawn.mp4"))) == 1
    for source in "drawn.mp4", ".":
        with pytest.raises(dusknet.Error, match="use stream"):
            detector.predict(source, tile=True)


def test_a_folder(model, photos):
    found = list(model.stream("photos/val/red"))
    assert len(found) == 4
    assert found == model.predict([results.source for results in found])
    with pytest.raises(dusknet.Error, match=r"missing\.png"):
        list(model.stream("missing.png"))
    with pytest.raises(dusknet.Error, match="tile.* needs a detector"):
        model.predict(PHOTO, tile=True)


@pytest.mark.filterwarnings("ignore:.*missing cells")
def test_a_table_of_classes():
    table = dusknet.bundled("data/penguins/penguins.csv")
    model = dusknet.load(dusknet.bundled("cfg/penguins.cfg"))
    model.train(epochs=2, progress=False)
    model.save("penguins.safetensors")
    rows = model.predict(table)
    for row, line in zip(rows, printed("penguins.safetensors", table), strict=True):
        assert row.row == line["row"]
        assert {one.name: one.probability for one in row} == pytest.approx(
            {one["name"]: one["probability"] for one in line["predictions"]}, rel=1e-5
        )
    assert list(model.stream(table)) == rows


def test_a_table_of_numbers():
    with open("houses.csv", "w") as file:
        file.write("area,price\n" + "".join(f"{area},{1000 + 30 * area}\n" for area in range(100)))
    with open("prices.cfg", "w") as file:
        file.write("[net]\nbatch=16\nepochs=2\n[connected]\nactivation=linear\n[cost]\n")
    model = dusknet.load("prices.cfg", data="houses.csv")
    model.train(progress=False)
    model.save("prices.safetensors")
    assert len(model.names) == 1
    values = [row.value for row in model.predict("houses.csv")]
    assert values == [line["value"] for line in printed("prices.safetensors", "houses.csv")]


@needs_ffmpeg
def test_tracking_gives_the_commands_numbers_and_counts(detector, clip):
    lines = printed("detector.safetensors", clip, "--thresh", "0.001", "--top", "5", "--zone", "0,0,1,0,1,1,0,1")
    options = {"threshold": 0.001, "top": 5, "zone": [(0, 0), (1, 0), (1, 1), (0, 1)]}
    tracker = detector.tracker(**options)
    raw = subprocess.run(f"ffmpeg -v error -i {clip} -f rawvideo -pix_fmt rgb24 -".split(), capture_output=True).stdout
    frames = np.frombuffer(raw, np.uint8).reshape(-1, 48, 64, 3)
    own = [tracker.update(frame, number / 10) for number, frame in enumerate(frames)]
    for results in (list(detector.stream(clip, **options)), own):
        assert [one.counts for one in results] == [line["counts"] for line in lines]
        assert [one.track for one in results[-1]] == [found["track"] for found in lines[-1]["detections"]] != []
    assert len(detector.tracker(line=[(0, 9, 64, 9), (9, 0, 9, 48)]).update(frames[0]).counts["lines"]) == 2
    with pytest.raises(ValueError, match="two different points"):
        detector.tracker(line=(1, 2, 3))
