"""Check the compiled GPU kernels in object files, with NVIDIA's cuobjdump and nvdisasm.

No kernel may spill registers or keep arrays on a stack. None may divide 64-bit integers. Each that
works on full packs must load 128 bits at once. The exceptions are listed here, with their reasons.
"""

from __future__ import annotations

import argparse
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass

# [reorg] and [crop] are in few networks, and at most once.
MAY_DIVIDE = ("MoveToDepth", "Crop", "CropBackward")
# The YOLO loss keeps two floats there, and reads little memory.
MAY_USE_A_STACK = ("YoloRule",)
NEED_NO_WIDE_LOAD = ("Fill",)  # it loads nothing


@dataclass
class Kernel:
    name: str
    registers: int
    stack_bytes: int
    code: str

    def has_any(self, functors: tuple[str, ...]) -> bool:
        return any(re.search(rf"\b{functor}\b", self.name) for functor in functors)

    def takes_full_packs(self) -> bool:
        return re.search(r"[< ]4[,>]", self.name) is not None

    def faults(self) -> list[str]:
        # A 64-bit division is a routine that starts by converting its divisor to a float.
        divides = re.search(r"I2F\.U64\.RP|__cuda_sm\d+_(div|rem)_[su]64", self.code)
        stacks = self.stack_bytes > 0 or re.search(r"\b(STL|LDL)\b", self.code)
        checks = {
            "uses a stack": stacks and not self.has_any(MAY_USE_A_STACK),
            "divides 64-bit integers": divides and not self.has_any(MAY_DIVIDE),
            "has no 128-bit load": self.takes_full_packs() and not self.has_any(NEED_NO_WIDE_LOAD)
            and not re.search(r"\bLDG?\.E\S*\.128", self.code),
        }
        return [fault for fault, found in checks.items() if found]


def output_of(*command: str, given: str | None = None) -> str:
    return subprocess.run(command, input=given, text=True, stdout=subprocess.PIPE, check=True).stdout


def read_kernels(path: str) -> list[Kernel]:
    """One for each kernel and architecture."""
    usages = re.findall(r"Function (\S+):\s+REG:(\d+) STACK:(\d+)", output_of("cuobjdump", "-res-usage", path))
    codes: dict[str, list[str]] = {}
    for listing in output_of("cuobjdump", "-sass", path).split("Function : ")[1:]:
        codes.setdefault(listing.split()[0], []).append(listing)
    names = output_of("c++filt", given="\n".join(symbol for symbol, _, _ in usages)).splitlines()
    return [Kernel(shorten(name), int(registers), int(stack), codes[symbol].pop(0))
            for name, (symbol, registers, stack) in zip(names, usages, strict=True)]


def shorten(name: str) -> str:
    kernel = name.removeprefix("void dusknet::run_kernel<").rsplit(">(", 1)[0]
    return re.sub(r"dusknet::|\(anonymous namespace\)::| (?=>)", "", kernel).strip()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("objects", nargs="+")
    parser.add_argument("--all", action="store_true", help="list the kernels that pass too")
    args = parser.parse_args()
    if not (shutil.which("cuobjdump") and shutil.which("nvdisasm")):
        sys.exit("cuobjdump and nvdisasm must be on the PATH. They come with the CUDA Toolkit, and are on PyPI as "
                 "nvidia-cuda-cuobjdump and nvidia-cuda-nvdisasm.")
    kernels = [kernel for path in args.objects for kernel in read_kernels(path)]
    for kernel in kernels:
        if kernel.faults() or args.all:
            print(f"{kernel.name}: {kernel.registers} registers, {', '.join(kernel.faults()) or 'ok'}")
    faulty = sum(bool(kernel.faults()) for kernel in kernels)
    packed = sum(kernel.takes_full_packs() for kernel in kernels)
    print(f"{len(kernels)} kernels, {packed} of them on full packs; {faulty} with faults")
    return int(faulty > 0 or packed == 0)


if __name__ == "__main__":
    sys.exit(main())
