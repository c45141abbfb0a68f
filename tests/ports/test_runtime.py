"""The runtime, installed, and linked into a program in C by CMake and by pkg-config."""

import json
import os
import re
import subprocess

import pytest

from tests.ports.conftest import CASES, assert_close, build_project, run


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """It is moved after installing, as a package's files are."""
    folder = tmp_path_factory.mktemp("installed")
    run("make", "install-runtime", f"PREFIX={folder}/first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def program(prefix, tmp_path_factory):
    built = build_project(tmp_path_factory.mktemp("project"), prefix, "runtime")
    run("strip", built)
    return built


def test_the_models_have_learned(native):
    for name, part in [("detector", "box"), ("masks", "stripes"), ("rotated", "corners"), ("keypoints", "keypoints")]:
        assert native[name, "predict"]["results"][0][part]
    assert len(set(native["segmenter", "predict"]["classes"])) > 1
    assert native["text", "generate"]["text"].startswith("defgh")


@pytest.mark.parametrize(("name", "call"), CASES)
def test_it_gives_the_whole_librarys_results(program, models, native, name, call):
    found = json.loads(run(program, models / f"{name}.safetensors", call, models / "pixels"))
    assert_close(found, native[name, call])


def test_a_program_is_small_and_needs_only_the_c_and_cpp_libraries(program):
    assert program.stat().st_size < 3_000_000
    needed = set(re.findall(r"\(NEEDED\).*\[([a-z_+]+)", run("readelf", "--dynamic", program)))
    assert {"libc"} <= needed <= {"ld", "libc", "libm", "libgcc_s", "libpthread", "libstdc++"}


def test_it_has_the_calls_that_the_header_promises_and_all_link(prefix, tmp_path):
    declared = re.findall(r"^\S.* (dusknet_\w+)\(", (prefix / "include/dusknet.h").read_text(), re.MULTILINE)
    lacking = {"dusknet_draw", "dusknet_train_step", *declared[declared.index("dusknet_train") :]}
    wanted = [f"-Wl,--require-defined={call}" for call in {*declared} - lacking | {"dusknet_generate"}]
    flags = run("pkg-config", "--define-prefix", "--cflags", "--libs", "dusknet-runtime",
                env={**os.environ, "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"})  # fmt: skip
    source = "tests/ports/project/describe.c"
    run("cc", source, *wanted, *flags.split(), "-Wl,--no-gc-sections", "-o", tmp_path / "describe")


@pytest.mark.parametrize(
    ("model", "advice"),
    [("tests/fixtures/export-0.1.onnx", "dusknet export"), ("README.md", "not a model file"), ("none", "No such file")],
)
def test_another_file_is_refused_with_the_cause(program, models, model, advice):
    done = subprocess.run([program, model, "run", models / "pixels"], capture_output=True, text=True)
    assert done.returncode == 1 and advice in done.stderr
