"""Runs in the tools' Python, and answers each line `[FUNCTION, PARAMS]` with a line of JSON."""

import json
import sys
import tempfile
from pathlib import Path

import onnx
import onnxruntime
import torch

import onnx_file
import prune
import zoo

reached = []


def forbid(event, _):
    if event in ("socket.connect", "socket.getaddrinfo", "pickle.find_class"):
        reached.append(event)
        raise PermissionError(event)


def activations(params):
    model, sizes, peaks = zoo.build(params), [], []

    def measure(layer, args, output):
        if torch.is_tensor(output):
            sizes.append(float(output.square().mean().sqrt()))
            peaks.append(float(output.abs().max()))

    for layer in model.module.modules():
        layer.register_forward_hook(measure)
    inputs = model.inputs(params)
    with torch.no_grad():
        model.module(*inputs)
    weights = list(model.module.parameters())
    return {
        "inputs": [list(tensor.shape) for tensor in inputs],
        "millions": round(sum(weight.numel() for weight in weights) / 1e6, 1),
        "smallest": min(sizes),
        "peak": max(peaks),
        "twins": len(weights) - len({tuple(w.flatten()[:8].tolist()) for w in weights}),
    }


def shapes(params):
    """Without memory or arithmetic."""
    with torch.device("meta"):
        model = zoo.build(params)
    output = model.module(*(tensor.to("meta") for tensor in model.inputs(params)))
    count = sum(weight.numel() for weight in model.module.parameters())
    return {"output": list(output.shape), "parameters": count}


def pruning(params):
    dense, sparse = (zoo.build({**params, "sparsity": s}).module for s in ("dense", "2:4"))
    pruned, wrong = dict(prune.eligible(sparse)), []
    for name, weight in prune.eligible(dense):
        fours, kept = (w.movedim(1, -1).reshape(-1, 4) for w in (weight, pruned[name]))
        largest = fours.abs().sort().values * torch.tensor([0, 0, 1, 1])
        if not torch.equal(kept.abs().sort().values, largest):
            wrong.append(name)
    return {"pruned": list(pruned), "wrong": wrong}


def is_two_of_four(weight, axis):
    values = torch.tensor(onnx.numpy_helper.to_array(weight)).movedim(axis, -1)
    return values.shape[-1] % 4 == 0 and bool((values.reshape(-1, 4) != 0).sum(1).max() <= 2)


def export(params):
    """The file is run at other sizes than it was exported with."""
    sys.modules["openvino_telemetry"] = None  # OpenVINO then uses its silent substitute
    import openvino

    model = zoo.build(params)
    inputs = model.inputs({**params, "batch": 3})
    with torch.no_grad():
        expected = model.module(*inputs).numpy()
    dtype = onnx_file.TYPES[params["precision"]]
    feed = {
        name: (tensor.to(dtype) if tensor.is_floating_point() else tensor).numpy()
        for name, tensor in zip(model.input_names, inputs)
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        if params.get("way") == "capture":
            onnx_file.capture(model, onnx_file.example(model, params, dtype, 2), path)
        elif params.get("way") == "relabel":
            onnx_file.trace(model, onnx_file.example(model, params, torch.bfloat16, 2), path)
            onnx_file.relabel(path)
        else:
            onnx_file.write(params, path)
        onnx.checker.check_model(path, full_check=True)
        file = onnx.load(path)
        session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
        compiled = openvino.compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
        results = [session.run(None, feed)[0], compiled(feed)[0]]
    graph = file.graph
    weights = {weight.name: weight for weight in graph.initializer}
    return {
        "errors": [float(abs(result - expected).max() / expected.std()) for result in results],
        "opset": file.opset_import[0].version,
        "dims": [d.dim_param or d.dim_value for d in graph.input[0].type.tensor_type.shape.dim],
        "types": sorted({onnx.TensorProto.DataType.Name(w.data_type) for w in weights.values()}),
        "operators": sorted({node.op_type for node in graph.node}),
        "sparse": {
            node.name: is_two_of_four(weights[node.input[1]], int(node.op_type != "MatMul"))
            for node in graph.node
            if node.op_type in ("Conv", "Gemm", "MatMul") and node.input[1] in weights
        },
    }


if __name__ == "__main__":
    answers, sys.stdout = sys.stdout, sys.stderr
    sys.addaudithook(forbid)
    for line in sys.stdin:
        function, params = json.loads(line)
        try:
            answer = globals()[function](params)
        except Exception as error:
            answer = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps({**answer, "reached": reached}), file=answers, flush=True)
        reached.clear()
