"""The zip for Windows, unpacked elsewhere and run by Wine, which WINE names."""

import json
import os
import signal
import subprocess
import zipfile
from pathlib import Path

import pytest

from tests.ports.conftest import CASES, NET, assert_close, build_project, run
from tests.web.conftest import PHOTO, Server

WINE = os.environ.get("WINE", "wine")
MINGW = ["-DCMAKE_SYSTEM_NAME=Windows", "-DCMAKE_C_COMPILER=x86_64-w64-mingw32-gcc-posix"]


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("Programme für alle")
    zipfile.ZipFile(next(Path("build").glob("dusknet-*-windows.zip"))).extractall(folder)
    return next(folder.iterdir())


@pytest.fixture(scope="module")
def dusknet(unpacked):
    return [WINE, unpacked / "dusknet.exe"]


@pytest.fixture(scope="module")
def digits(dusknet, tmp_path_factory):
    """A working folder in which the README's first network has been trained."""
    folder = tmp_path_factory.mktemp("work") / "数字"
    run(*dusknet, "init", folder)
    run(*dusknet, "train", r"cfg\mnist.cfg", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def program(unpacked, tmp_path_factory):
    built = build_project(tmp_path_factory.mktemp("project"), unpacked, "dusknet", *MINGW)
    return built.rename(unpacked / built.name)


def test_a_model_from_windows_gives_the_same_results_on_linux(dusknet, digits):
    model = "backup/mnist.safetensors"
    for words in [["test", model, PHOTO, "--json"], ["valid", model, "--data", "data/mnist-5k", "--json"]]:
        on_linux = json.loads(run(NET, *words, cwd=digits))
        assert_close(json.loads(run(*dusknet, *words, cwd=digits)), on_linux)
    assert on_linux["top1"] >= 0.97


@pytest.mark.parametrize(("name", "call"), CASES)
def test_the_dll_gives_linuxs_results(program, models, native, name, call):
    found = json.loads(run(WINE, program, models / f"{name}.safetensors", call, models / "pixels"))
    assert_close(found, native[name, call])


@pytest.mark.parametrize("photo", ["turned.heic", "turned.avif"])
def test_it_finds_its_dll_for_a_phones_photos(dusknet, models, photo):
    """Versions of libheif round colours differently. The Heif tests check the pixels."""
    words = ["test", models / "classifier.safetensors", f"tests/fixtures/heif/{photo}", "--json"]
    on_windows, on_linux = (json.loads(run(*program, *words))["predictions"][0] for program in (dusknet, [NET]))
    assert on_windows["name"] == on_linux["name"]


def test_it_serves_until_ctrl_c(dusknet, digits):
    server = Server(digits / "backup/mnist.safetensors", program=dusknet)
    try:
        status, answer = server.ask("POST", "/predict", PHOTO.read_bytes())
        assert status == 200 and json.loads(answer)["predictions"][0]["name"] == "7"
        assert server.ask("POST", "/predict", b"no image")[0] == 400
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(60) == 0
    finally:
        server.process.kill()


def test_it_needs_only_its_own_dlls_and_those_of_windows(unpacked):
    own = {file.name for file in unpacked.glob("*.dll")}
    of_windows = {f"{name}.dll" for name in "advapi32 bcrypt crypt32 gdi32 kernel32 msvcrt ws2_32".split()}
    for file in ["dusknet.exe", *own]:
        headers = subprocess.check_output(["x86_64-w64-mingw32-objdump", "-p", unpacked / file], text=True)
        needed = {line.split()[-1].lower() for line in headers.splitlines() if "DLL Name:" in line}
        assert "kernel32.dll" in needed and needed <= own | of_windows
