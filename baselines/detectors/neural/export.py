"""ONNX graphs of the shipped networks: `python -m textrbl_ds.baselines.detectors.neural.export` writes them again.

A graph holds no weights. It names each tensor by its place in the safetensors file beside it, which ONNX calls external
data, so the weights are stored once. Those places move when the file is saved again, and the graph must then be too.
"""

import io
import json
import warnings
from pathlib import Path

import onnx
import torch

from textrbl_ds._util.files import write_atomically
from textrbl_ds.baselines.detectors.heads import NEURAL_DETECTORS, head_for
from textrbl_ds.baselines.detectors.heads.maps import MULTIPLE
from textrbl_ds.baselines.detectors.neural.network import Network
from textrbl_ds.baselines.detectors.shipped import SHIPPED
from textrbl_ds.defaults import LEVELS

OPSET = 17
_LENGTH_BYTES = 8  # a safetensors file begins with the length of its JSON header
_TYPES = {"F16": onnx.TensorProto.FLOAT16, "F32": onnx.TensorProto.FLOAT}


def _traced(network: Network) -> onnx.ModelProto:
    """Nothing is folded, so each tensor keeps its name and values. ONNX Runtime folds as it loads."""
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        torch.onnx.export(
            network.eval(),
            (torch.zeros(1, 2 * MULTIPLE, 2 * MULTIPLE, 3, dtype=torch.uint8),),
            file,  # type: ignore[arg-type]
            input_names=["images"],
            output_names=["logits"],
            dynamic_axes={
                "images": {0: "batch", 1: "rows", 2: "columns"},
                "logits": {0: "batch", 2: "map_rows", 3: "map_columns"},
            },
            opset_version=OPSET,
            do_constant_folding=False,
            dynamo=False,  # the other exporter needs onnxscript
        )
    return onnx.load_from_string(file.getvalue())


def _point_at(graph: onnx.GraphProto, weights: Path) -> None:
    """Replace each tensor's values by their place in `weights`, and widen those that are stored in half precision."""
    with weights.open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(_LENGTH_BYTES), "little")))
        start = file.tell()
    for tensor in graph.initializer:
        name, stored = tensor.name, header[tensor.name]
        first, end = stored["data_offsets"]
        onnx.external_data_helper.set_external_data(tensor, weights.name, start + first, end - first)
        tensor.ClearField("raw_data")
        if _TYPES[stored["dtype"]] != tensor.data_type:
            graph.node.insert(0, onnx.helper.make_node("Cast", [f"{name}.half"], [name], to=tensor.data_type))
            tensor.name, tensor.data_type = f"{name}.half", _TYPES[stored["dtype"]]


def export(weights: Path, head: str) -> Path:
    """Write the graph of one head beside a file from `train`, as HEAD.onnx, and return its path.

    Its input is `[batch, row, column, RGB]` bytes, with sides that are multiples of 32, and its output the head's
    logits at half that size.
    """
    model, path = _traced(Network.load(weights, [head])), weights.with_name(f"{head}.onnx")
    _point_at(model.graph, weights)
    write_atomically(path, model.SerializeToString())
    return path


if __name__ == "__main__":
    for detector in NEURAL_DETECTORS:
        for level in LEVELS:
            print(f"Wrote {export(SHIPPED, head_for(detector, level))}.")
