"""Has `make` build what the package carries, when Hatchling builds a wheel."""

import shutil
import subprocess
import sysconfig
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class MakeHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise SystemExit("Dusknet cannot be installed as editable. Run `pip install .` again after each change.")
        if shutil.which("make") is None:
            raise SystemExit("These are missing or too old:\n  GNU Make (Debian and Ubuntu: make)")
        # It names any other package that is missing. Its settings, such as GPU=1, come from the environment.
        if subprocess.run(["make", "python-files"], cwd=self.root).returncode != 0:
            raise SystemExit("Dusknet could not be built; the lines above say why.")
        build_data["force_include"]["build/python/files"] = "dusknet"
        build_data["pure_python"] = False
        # The library is reached through ctypes, so one wheel serves every version of Python.
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")
