"""Run ONNX's own node tests for each operator that docs/import.md lists.

Each test's graph is given one input, a list from which its operands are cut, and one output,
which lists the lengths and values of its results. It runs with all of
its operands computed, with only the first, and with none. A test passes if a form that computes
something agrees within 1e-4 of the largest output. A refusal that says why is counted apart, and any
wrong result or crash is a failure. Tests with empty tensors or other types than ours are left out.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx.reference import ReferenceEvaluator

from tests.peers.checks import TOLERANCE

MANUAL = Path(__file__).parents[2] / "docs/import.md"
TYPES = {"float32", "float64", "bool", "uint8", "int8", "uint16", "int16", "int32", "int64"}
OUR_FAULT = re.compile("operators that are not supported|imported cfg|the source's gives")
ONLY_FIRST_OUTPUT = {"LayerNormalization"}  # the others are statistics for training
# Its expected values are typed in with four digits, so ONNX's own evaluator computes them again.
ROUNDED = "test_averagepool_2d_ceil_last_window_starts_on_pad"


def listed_operators() -> set[str]:
    table = MANUAL.read_text().split("| Operators |")[1].split("\n\n")[0]
    return {name for row in table.splitlines()[2:] for name in re.findall(r"`(\w+)`", row.split("|")[1])}


def is_plain(tensor: object) -> bool:
    return isinstance(tensor, (np.ndarray, np.generic)) and tensor.dtype.name in TYPES and tensor.size > 0


def with_one_input(model: onnx.ModelProto, operands: list[np.ndarray], computed: int,
                   outputs: int) -> tuple[onnx.ModelProto, np.ndarray]:
    """The first `computed` operands are cut from the input, which is returned too."""
    nodes, constants, values = [], [], [np.zeros(1, np.float32)]
    for number, (name, operand) in enumerate(zip((given.name for given in model.graph.input), operands)):
        if number >= computed:
            constants.append(numpy_helper.from_array(operand, name))
            continue
        start = sum(map(len, values))
        values.append(operand.astype(np.float32).ravel())
        lists = {"start": [start], "end": [start + operand.size], "axis": [1], "shape": operand.shape}
        constants += [numpy_helper.from_array(np.array(items, np.int64), f"{name}.{key}")
                      for key, items in lists.items()]
        kind = helper.np_dtype_to_tensor_dtype(operand.dtype)
        nodes += [helper.make_node("Slice", ["list", f"{name}.start", f"{name}.end", f"{name}.axis"], [f"{name}.cut"]),
                  helper.make_node("Reshape", [f"{name}.cut", f"{name}.shape"], [f"{name}.shaped"]),
                  helper.make_node("Cast", [f"{name}.shaped"], [name], to=kind)]
    nodes += model.graph.node
    constants.append(numpy_helper.from_array(np.array([1, -1]), "row"))
    rows = []
    for result in model.graph.output[:outputs]:
        nodes.append(helper.make_node("Shape", [result.name], [f"{result.name}.lengths"]))
        for name in (f"{result.name}.lengths", result.name):
            rows.append(f"{name}.row")
            nodes += [helper.make_node("Cast", [name], [f"{name}.floats"], to=onnx.TensorProto.FLOAT),
                      helper.make_node("Reshape", [f"{name}.floats", "row"], rows[-1:])]
    nodes.append(helper.make_node("Concat", [*rows, "list"], ["results"], axis=1))
    x = np.concatenate(values)[None]
    graph = helper.make_graph(nodes, "test", [helper.make_tensor_value_info("list", onnx.TensorProto.FLOAT, x.shape)],
                              [helper.make_empty_tensor_value_info("results")], constants)
    version = max(7, *(imported.version for imported in model.opset_import))
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", version)]), x


def agrees(found: np.ndarray, expected: np.ndarray) -> bool:
    """`found` begins with the lengths, and goes on with the values."""
    if tuple(found[:expected.ndim]) != expected.shape:
        return False
    found = found[expected.ndim:][:expected.size]
    expected = expected.astype(np.float64)
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    return np.allclose(found.reshape(expected.shape), expected, rtol=0, atol=TOLERANCE * largest, equal_nan=True)


def outcome(net: str, folder: Path, model: onnx.ModelProto, x: np.ndarray,
            expected: list[np.ndarray]) -> tuple[str, str]:
    """Returns "passed", "refused" or "wrong", and the reason."""
    onnx.save(model, folder / "node.onnx")
    np.save(folder / "x.npy", x)
    (folder / "y.npy").unlink(missing_ok=True)
    done = subprocess.run([net, "run", folder / "node.onnx", folder / "x.npy", folder / "y.npy", "--threads=1",
                           "--set", "precision=fp32"], text=True, capture_output=True, check=False)
    if done.returncode:
        reason = done.stderr.strip().split(f"{folder}/")[-1]
        is_stated = done.returncode == 1 and not OUR_FAULT.search(reason)
        return "refused" if is_stated else "wrong", reason
    found = np.load(folder / "y.npy").ravel()
    for number, values in enumerate(expected):
        if not agrees(found, values):
            return "wrong", f"output {number} differs"
        found = found[values.ndim + values.size:]
    return "passed", ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("net", help="the program to check")
    parser.add_argument("operators", nargs="*", help="only these")
    parser.add_argument("--refusals", action="store_true", help="print the reason for each")
    args = parser.parse_args()
    operators = set(args.operators) or listed_operators()
    with warnings.catch_warnings(action="ignore"):
        cases = collect_testcases("" if len(operators) > 1 else next(iter(operators)))
    total: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for case in cases:
            if case.model is None or not case.data_sets or "_expanded" in case.name:
                continue
            op = case.model.graph.node[0].op_type
            given, wanted = ([numpy_helper.to_array(one) if isinstance(one, onnx.TensorProto) else one
                              for one in tensors] for tensors in case.data_sets[0])
            if op not in operators or len(case.model.graph.node) > 1 or not all(map(is_plain, [*given, *wanted])):
                continue
            if case.name == ROUNDED:
                wanted = [np.asarray(one) for one in ReferenceEvaluator(case.model).run(None, {"x": given[0]})]
            operands = [np.asarray(one) for one in given]
            expected = [np.asarray(one) for one in wanted[:1 if op in ONLY_FIRST_OUTPUT else None]]
            forms = [with_one_input(case.model, operands, computed, len(expected))
                     for computed in {0, min(1, len(operands)), len(operands)}]
            results = [outcome(args.net, Path(folder), model, x, expected) for model, x in forms]
            verdict, reason = min(results, key=lambda result: ["wrong", "passed", "refused"].index(result[0]))
            total[verdict] += 1
            if verdict == "wrong" or (verdict == "refused" and args.refusals):
                print(f"{case.name}: {verdict}: {reason}", flush=True)
    print(f"{len(operators)} operators: {total['passed']} tests passed, "
          f"{total['refused']} were refused, {total['wrong']} were wrong")
    return int(total["wrong"] > 0 or total["passed"] == 0)


if __name__ == "__main__":
    sys.exit(main())
