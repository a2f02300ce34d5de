"""Reads an ONNX file, and picks a tactic for each of its layers."""

import json
import random
import time
from pathlib import Path

from common import (
    BUILD_FAILED,
    CONFIG,
    FAULT,
    FOLDER,
    MAJOR,
    VERSION,
    Failure,
    say,
    shapes_of,
    violation,
)

WORK = {"fp32": 16, "tf32": 8, "fp16": 4, "bf16": 4, "int8": 2, "fp8": 2}
OPERANDS = {"fp32": "f32f32_f32f32_f32", "tf32": "f32f32_tf32f32_f32", "fp16": "f16f16_f16f16_f16"}
OPERANDS |= {
    "bf16": "bf16bf16_bf16f32_f32",
    "int8": "i8i8_i8i32_f32",
    "fp8": "e4m3e4m3_e4m3f32_f32",
}
TYPES = {
    "fp32": "Float",
    "tf32": "Float",
    "fp16": "Half",
    "bf16": "BFloat16",
    "int8": "Int8",
    "fp8": "FP8",
}
NO_MEMORY = "[TRT] [resizingAllocator.cpp::allocate::74] Error Code 1: Cuda Runtime (out of memory)"


def fields(data):
    """A protobuf message's values, by field number."""
    found, at = {}, 0

    def varint():
        nonlocal at
        number = shift = 0
        while data[at] & 128:
            number, shift, at = number | (data[at] & 127) << shift, shift + 7, at + 1
        at += 1
        return number | data[at - 1] << shift

    while at < len(data):
        key = varint()
        value = varint() if key & 7 in (0, 2) else {1: 8, 5: 4}[key & 7]
        if key & 7:
            value, at = data[at : at + value], at + value
        found.setdefault(key >> 3, []).append(value)
    return found


def read_model(path):
    if FAULT == "parse":
        say("E", '[TRT] ModelImporter.cpp:138: While parsing node number 0 [Odd -> "y"]:')
        say("E", '[TRT] ModelImporter.cpp:140: --- Begin node ---\nname: "odd"\nop_type: "Odd"\n')
        raise Failure(
            "[TRT] ModelImporter.cpp:141: --- End node ---",
            "[TRT] ModelImporter.cpp:149: ERROR: In function checkFallbackPluginImporter:\n"
            '[6] creator && "Plugin not found"',
            "Failed to parse onnx file",
            "Parsing model failed",
            *BUILD_FAILED[1:],
        )
    graph = fields(fields(memoryview(Path(path).read_bytes()))[7][0])
    weights = {bytes(t[8][0]): t for t in map(fields, graph.get(5, []))}
    inputs, layers, quantised = {}, [], None
    for value in map(fields, graph[11]):
        tensor = fields(fields(value[2][0])[1][0])
        dims = [fields(dim).get(1, [-1])[0] for dim in fields(tensor[2][0]).get(1, [])]
        inputs[str(value[1][0], "utf-8")] = {"type": tensor[1][0], "dims": dims}
    for node in map(fields, graph[1]):
        operator, own = (
            str(node[4][0], "utf-8"),
            [weights.get(bytes(name)) for name in node.get(1, [])],
        )
        if operator == "QuantizeLinear":
            quantised = "fp8" if own[2:] and own[2] and own[2][2] == [17] else "int8"
        if operator in ("Conv", "MatMul", "Gemm") and own[1]:
            start = bytes(own[1].get(9, [b""])[0][:4096])
            layers.append(
                {
                    "name": str(node[3][0], "utf-8"),
                    "channels": own[1][1][operator == "Conv"],
                    "type": {10: "fp16", 16: "bf16"}.get(own[1][2][0], "fp32"),
                    "pruned": bool(start)
                    and sum(start[i : i + 2] == b"\0\0" for i in range(2, len(start), 4))
                    >= len(start) / 8,
                }
            )
    return inputs, layers, quantised


def profile_of(options, inputs):
    """The least, usual and largest shape of each open input."""
    given = [shapes_of(options, flag) for flag in ("minShapes", "optShapes", "maxShapes")]
    if (given[0] or given[2]) and not all(given):
        raise Failure(
            "Must specify only --optShapes or all of --minShapes, --optShapes, --maxShapes"
        )
    usual = given[1] or shapes_of(options, "shapes")
    for name in usual.keys() - inputs.keys():
        raise Failure(
            f'Cannot find input tensor with name "{name}" in the network inputs!', *BUILD_FAILED
        )
    opened = {name: value["dims"] for name, value in inputs.items() if -1 in value["dims"]}
    if usual and not opened:
        raise Failure("Static model does not take explicit shapes", *BUILD_FAILED)
    for name in opened.keys() - usual.keys():
        violation(f"{name} has no shape, and would get ones")
    profile = {name: [side.get(name, usual[name]) for side in given] for name in opened}
    for name, shapes in profile.items():
        for dim, *sizes in zip(opened[name], *shapes):
            if FAULT == "shape" or sizes != sorted(sizes) or (dim > 0 and sizes != [dim] * 3):
                raise Failure(
                    "[TRT] IBuilder::buildSerializedNetwork: Error Code 4: API Usage Error "
                    f"({name}: dimensions of the profile do not fit the network)",
                    "Engine could not be created from network",
                    *BUILD_FAILED,
                )
    return profile


def precision_of(options, layer, quantised):
    strong = MAJOR > 10 or "stronglyTyped" in options
    allowed = [name for name in ("int8", "bf16", "fp16") if name in options]
    if strong and allowed:
        violation("a strongly typed network ignores the flags of precision")
    if quantised == "int8" and not strong and "int8" not in allowed:
        raise Failure(
            "[TRT] Error Code 4: Internal Error (int8 is not configured in the builder)",
            *BUILD_FAILED,
        )
    precision = quantised or (layer["type"] if strong else [*allowed, "fp32"][0])
    return "tf32" if precision == "fp32" and "noTF32" not in options else precision


def candidates_of(layer, batch, sparse, unlucky):
    """The name and work of each; the builder takes the least work."""
    unit = "ffma" if layer["precision"] == "fp32" else "tensor16x8x16"
    work, operands = WORK[layer["precision"]] * batch, OPERANDS[layer["precision"]]
    name = f"sm80_xmma_fprop_%s_{operands}_nhwckrsc_nhwc_tilesize%s_stage4_warpsize2x2x1_g1_%s"
    found = [(name % ("implicit_gemm", "128x64x32", unit), work * (2 if unlucky else 1))]
    found.append((name % ("implicit_gemm", "64x32x64", unit), work * 3 // 2))
    if sparse:
        quarters = 3 if layer["channels"] >= 256 else 5
        found.append(
            (name % ("sparse_conv", "128x128x64", "sptensor16x8x32"), -(-work * quarters // 4))
        )
    return found


def tactic_id(name):
    return f"0x{random.Random(name).getrandbits(63) | 1 << 63:016x}"


def tune(options, layer, batch, unlucky):
    verbose = (lambda text: say("V", f"[TRT] {text}")) if "verbose" in options else str
    layer["pruned"] |= options.get("sparsity") == "force"
    layer["eligible"] = (
        layer["pruned"]
        and options.get("sparsity", "disable") != "disable"
        and WORK[layer["precision"]] < 8
    )
    tensor = f"{TYPES[layer['precision']]}(64,1:8,8,1)"
    verbose(f"*************** Autotuning format combination: {tensor} -> {tensor} ***************")
    verbose(f"--------------- Timing Runner: {layer['name']} (CaskConvolution[0x80000009])")
    candidates = candidates_of(layer, batch, layer["eligible"], unlucky)
    for name, work in candidates:
        verbose(f"Tactic Name: {name} Tactic: {tactic_id(name)} Time: {work * 0.004:g}")
    layer["tactic"], layer["work"] = min(candidates, key=lambda candidate: candidate[1])
    verbose(
        f">>>>>>>>>>>>>>> Chose Runner Type: CaskConvolution Tactic: {tactic_id(layer['tactic'])}"
    )


def report_plan(options, layers, batch):
    eligible = [layer["name"] for layer in layers if layer["eligible"]]
    chosen = [layer["name"] for layer in layers if "sparse" in layer["tactic"]]
    leads = [
        "Layers eligible for sparse math",
        "TRT inference plan picked sparse implementation for layers",
    ]
    if MAJOR > 8:
        leads = [f"Found {len(eligible)} layer(s) eligible to use sparse tactics"]
        leads.append(f"Chose {len(chosen)} layer(s) using sparse tactics")
    level = "V" if VERSION >= (10, 16) else "I"
    if options.get("sparsity", "disable") != "disable" and (level == "I" or "verbose" in options):
        for lead, names in zip(leads, (eligible, chosen)):
            say(level, f"[TRT] (Sparsity) {lead}: {', '.join(names)}")
    if "verbose" in options:
        say("V", "[TRT] Engine Layer Information:")
        for layer in layers:
            name = f"{{ForeignNode[{layer['name']}]}}" if CONFIG.get("regions") else layer["name"]
            tensor = f"({TYPES[layer['precision']]}[{batch},{layer['channels']},8,8])"
            print(
                f"Layer(CaskConvolution): {name}, Tactic: {tactic_id(layer['tactic'])},",
                f"a {tensor} -> b {tensor}",
            )


def build(options):
    say("I", "Start parsing network model.")
    inputs, layers, quantised = read_model(options["onnx"])
    say("I", "Finished parsing network model. Parse time: 0.125")
    profile = profile_of(options, inputs)
    shape = [*(usual for _, usual, _ in profile.values()), *(v["dims"] for v in inputs.values())][0]
    say(
        "I",
        "[TRT] Local timing cache in use.",
    )
    if FAULT in ("build_memory", "tactic_memory"):
        say("E", NO_MEMORY)
        say(
            "W",
            "[TRT] Skipping tactic 3 due to insufficient memory on requested size of 9000000000",
        )
    if FAULT == "build_memory":
        raise Failure(
            "[TRT] Error Code 10: Could not find any implementation for node a.",
            *BUILD_FAILED,
        )
    if FAULT == "hang":
        say("W", "[TRT] Waiting for the compiler")
        time.sleep(600)
    earlier = (FOLDER / "trtexec.calls").read_text().count("--saveEngine") - 1
    for at, layer in enumerate(layers):
        layer["precision"] = precision_of(options, layer, quantised)
        tune(options, layer, shape[0], CONFIG.get("varies") and earlier % 2 and not at)
    report_plan(options, layers, shape[0])
    for at, layer in enumerate(layers if CONFIG.get("regions") else []):
        layer["name"] = f"__myl_Conv{at}x_myl{at}_1"
    say("I", "Engine built in 12.5 sec.")
    engine = {
        "inputs": inputs,
        "layers": layers,
        "profile": profile,
        "batch": shape[0],
        "options": options,
    }
    return {**engine, "made_by": [CONFIG["version"], CONFIG["epoch"]]}


def export_layers(engine, path):
    def describe(layer):
        dims = [engine["batch"], layer["channels"], 8, 8]
        return {
            "Name": layer["name"],
            "LayerType": "CaskConvolution",
            "Inputs": [
                {"Name": "a", "Dimensions": dims, "Format/Datatype": TYPES[layer["precision"]]}
            ],
            "HasSparseWeights": int(layer["pruned"]),
            "TacticName": layer["tactic"],
            "TacticValue": tactic_id(layer["tactic"]),
        }

    detailed = engine["options"].get("profilingVerbosity") == "detailed"
    layers = [describe(layer) if detailed else layer["name"] for layer in engine["layers"]]
    Path(path).write_text(json.dumps({"Layers": layers, "Bindings": [*engine["inputs"]]}))
