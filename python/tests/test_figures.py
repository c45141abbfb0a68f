"""Objects' masks, keypoints and turned boxes."""

import json
import pickle

import numpy as np
import pytest
from support import PHOTO, command

import dusknet


@pytest.mark.parametrize("task", ["masks", "keypoints", "rotated"])
def test_arrays_are_what_the_command_prints(task):
    model = dusknet.load(dusknet.bundled("cfg/detector.cfg"), width=128, height=96)
    history = model.train(task=task, epochs=3, progress=False)
    printed = json.loads(command("test", history.cfg, history.weights, PHOTO, "--json", "--top=3", "--thresh=0.01"))
    direct = model.predict(PHOTO, top=3, threshold=0.01)
    for results in direct, next(iter(model.stream(PHOTO, top=3, threshold=0.01))), pickle.loads(pickle.dumps(direct)):
        assert len(results) == 3
        for result, expected in zip(results, printed["detections"], strict=True):
            assert [part is not None for part in (result.mask, result.keypoints, result.corners)] == [
                task == name for name in ("masks", "keypoints", "rotated")
            ]
            if task == "masks":
                rows, columns = np.nonzero(result.mask)
                corners = np.concatenate(expected["polygons"])
                assert result.mask.shape == (240, 320) and len(rows) == expected["area"] > 0
                assert np.allclose([columns.min(), rows.min()], corners.min(0), atol=1)
            else:
                key = "corners" if task == "rotated" else task
                assert np.allclose(getattr(result, key), expected[key], atol=0.01)
