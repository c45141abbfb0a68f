"""What is installed, and the manual's examples."""

import importlib.metadata
import re
from pathlib import Path

import nbclient
import nbformat
import pytest
from support import CHECKOUT, command, run_python

import dusknet


def test_the_command_finds_the_samples():
    assert command("--version").startswith(f"Dusknet {importlib.metadata.version('dusknet')}\n")
    command("init", "work")
    assert Path("work/cfg/mnist.cfg").read_text() == (CHECKOUT / "cfg/mnist.cfg").read_text()
    with pytest.raises(dusknet.Error, match="not bundled"):
        dusknet.bundled("cfg/missing.cfg")


def test_the_wheel_carries_its_libraries_and_their_licences():
    script = """
        import numpy
        def mapped():
            return {line.split()[-1] for line in open("/proc/self/maps") if ".so" in line}
        before = mapped()
        import dusknet
        print(*mapped() - before)
        """
    of_system = [path for path in run_python(script).split() if "/dusknet" not in path and "python" not in path]
    assert [path for path in of_system if not re.search(r"/lib(stdc\+\+|gcc_s|z|m|mvec|ffi)\.so", path)] == []

    files = {file.name for file in importlib.metadata.files("dusknet")}
    assert {"py.typed", "LICENSE", "libhwy-dev.txt", "libfmt9.txt", "nlohmann-json3-dev.txt", "GPL-3"} <= files


def test_the_manuals_examples_run():
    examples = re.findall(r"^```python\n(.*?)^```", (CHECKOUT / "docs/python.md").read_text(), re.DOTALL | re.MULTILINE)
    assert len(examples) > 5
    exec("".join(examples), {})


def test_the_notebook_runs_and_shows_pictures():
    notebook = nbformat.read(CHECKOUT / "examples/tour.ipynb", as_version=4)
    nbclient.execute(notebook)
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    pages = [data.get("text/html", "") for data in shown]
    assert sum("image/svg+xml" in data for data in shown) == 2
    assert sum("<img" in page for page in pages) == 2
    assert sum('<progress value="1.000"' in page for page in pages) == 2
