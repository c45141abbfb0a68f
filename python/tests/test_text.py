from pathlib import Path

import pytest
from support import command

import dusknet

LINE = "café €5\n"


@pytest.fixture
def model():
    Path("book.txt").write_text(LINE * 200, encoding="utf-8")
    trained = dusknet.load(dusknet.bundled("cfg/ngram.cfg"), batch=64, epochs=2, warmup=5)
    history = trained.train("book.txt", progress=False)
    assert history[-1]["valid_perplexity"] < 1.1
    return trained


def test_the_text_is_that_of_the_command(model):
    assert model.generate(2 * LINE, length=11, temperature=0) == LINE
    options = "--prompt", "caf", "--length", 300, "--temperature", 3, "--top", 9, "--seed", 4
    printed = command("generate", dusknet.bundled("cfg/ngram.cfg"), "backup/ngram_final.weights", *options)
    assert printed == "caf" + model.generate("caf", 300, temperature=3, top=9, seed=4) + "\n"


def test_a_callback_follows_the_text_and_can_end_it(model):
    seen = []

    def until_five(character):
        seen.append(character)
        return character == "5"

    assert model.generate(2 * LINE, length=10**9, top=1, callback=until_five) == "café €5"
    assert seen == list("café €5")


def test_bad_arguments_are_named():
    model = dusknet.load(dusknet.bundled("cfg/lstm.cfg"))
    for arguments, message in (
        ({"prompt": b"a"}, "must be a string"),
        ({"length": 0}, "length"),
        ({"temperature": -1}, "temperature"),
        ({"prompt": "a\0"}, "null"),
    ):
        with pytest.raises(dusknet.Error, match=message):
            model.generate(**arguments)
    with pytest.raises(dusknet.Error, match="not a model of text"):
        dusknet.load(dusknet.bundled("cfg/mnist.cfg")).generate()
