"""Check that recurrent cfgs, such as Darknet's rnn.cfg and gru.cfg, give Darknet's outputs.

Darknet's library takes a text a byte at a time, with random weights. `net run` takes all of it at
once, by time_steps. The logarithms of the probabilities must agree within 1e-4 of their spread.
"""

from __future__ import annotations

import argparse
import ctypes
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
from tests.peers.checks import Checker, relative_error
from tests.peers.reference import Network

TEXT = b"To be, or not to be"


def darknet_outputs(args: argparse.Namespace, cfg: Path, weights: Path, tokens: np.ndarray) -> np.ndarray:
    library = ctypes.CDLL(args.library)
    library.load_network.restype = ctypes.c_void_p
    network = ctypes.c_void_p(library.load_network(bytes(cfg), bytes(weights), 0))
    predict = library.network_predict if args.fork == "pjreddie" else library.network_predict_ptr
    predict.restype = ctypes.POINTER(ctypes.c_float * tokens.shape[1])
    return np.array([list(predict(network, token.ctypes).contents) for token in tokens])


def centred_logarithms(probabilities: np.ndarray) -> np.ndarray:
    return np.log(probabilities) - np.log(probabilities).mean(-1, keepdims=True)


def compare(checker: Checker, args: argparse.Namespace, original: Path) -> None:
    theirs, ours, weights = (checker.folder / name for name in ("theirs.cfg", "ours.cfg", "random.weights"))
    one_step = re.sub(r"(?m)^(batch|subdivisions|time_steps) *=.*", r"\1=1", original.read_text())
    theirs.write_text(one_step)
    ours.write_text(re.sub(r"\[(gru|lstm)\]", rf"\g<0>\nweights_order={args.fork}", one_step))
    Network(ours).randomize(0).save(weights)
    tokens = np.eye(256, dtype=np.float32)[list(TEXT)]
    found = checker.run(ours, weights, tokens[None], f"--set=time_steps={len(TEXT)}")[0, :, 0].T
    expected = darknet_outputs(args, theirs, weights, tokens)
    checker.report(original.name, {"error": relative_error(centred_logarithms(found), centred_logarithms(expected))})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("net", help="the program to check")
    parser.add_argument("cfgs", nargs="+", type=Path, help="with inputs=256, time_steps and a softmax")
    parser.add_argument("--library", default="/usr/lib/darknet/libdarknet.so", help="default: Debian's")
    parser.add_argument("--fork", choices=("pjreddie", "alexeyab"), default="pjreddie", help="of that library")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        checker = Checker(args.net, Path(folder))
        for cfg in args.cfgs:
            compare(checker, args, cfg)
        return checker.finish()


if __name__ == "__main__":
    sys.exit(main())
