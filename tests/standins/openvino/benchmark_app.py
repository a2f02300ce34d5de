"""A strict imitation of benchmark_app with GPUs, for .xml models. Its times are no measurements.

main(folder) reads folder/config.json, and appends each command line to folder/calls:

    flavour   "python" (2024.1), "python-2023.0" or "c++" (2024.4)
    devices   their names
    fault     "hang", "memory", "fills", "fp16", "shape" or "crash"
"""

import json
import math
import os
import re
import struct
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

VERSIONS = {"python": "2024.1.0", "python-2023.0": "2023.0.2", "c++": "2024.4.0"}
FLAGS = {"inference_only", "json_stats", "h"}
VALUED = {"m", "d", "hint", "api", "nireq", "nstreams", "nthreads", "infer_precision", "niter", "t"}
VALUED |= {"shape", "data_shape", "layout", "i", "report_type", "report_folder", "exec_graph_path"}
PACKED = {"f32": "f", "i64": "q", "i32": "i", "u8": "B"}
STEPS = {1: "Parsing and validating input arguments", 2: "Loading OpenVINO Runtime"}
STEPS |= {4: "Reading model files", 6: "Configuring input of the model"}
STEPS |= {7: "Loading the model to the device", 8: "Querying optimal runtime parameters"}
STEPS |= {10: "Measuring performance", 11: "Dumping statistics report"}


class ToolError(Exception):
    pass


def need(condition, message):
    if not condition:
        raise ToolError(message)


def info(text):
    print(f"[ INFO ] {text}", flush=True)


def step(number, more=""):
    print(f"[Step {number}/11] {STEPS[number]}{more}", flush=True)


def parse(words, cpp):
    """gflags gives a flag no separate value. Old Python overlooks the option before an "="."""
    options, last = {}, None
    for word in words:
        if word.startswith("-"):
            name, equals, value = word[1:].partition("=")
            need(name in FLAGS | VALUED, f"unknown command line flag '{name}'")
            if equals and not cpp:
                options.pop(last, None)
            options[name], last = [value] if equals else [], name
        else:
            need(last == "i" or not (options[last] or (cpp and last in FLAGS)), f"stray {word}")
            options[last].append(word)
    return {k: v if k == "i" else v[0] if v else "true" for k, v in options.items()}


def by_input(text, inputs):
    pairs = re.findall(r"(.*?)\[(.*?)\],?", text or "")
    need(not text or pairs, f"Can't parse input parameter string: {text}")
    need(all(not name or name in inputs for name, _ in pairs), f"Can't find the inputs of {text}")
    return {each: value for name, value in pairs for each in ([name] if name else inputs)}


def read_inputs(path):
    try:
        layers = ElementTree.parse(path).findall("layers/layer[@type='Parameter']")
    except ElementTree.ParseError:
        raise ToolError(f"Unable to read the model: {path}") from None
    data = {layer.get("name"): layer.find("data") for layer in layers}
    return {n: {"type": d.get("element_type"), "file": d.get("shape")} for n, d in data.items()}


def is_open(shape):
    return "?" in shape or ".." in shape


def settle(inputs, options, cpp):
    lists = [by_input(options.get(key), inputs) for key in ("shape", "data_shape", "layout")]
    for name, each in inputs.items():
        shape, data, layout = (found.get(name) for found in lists)
        each["shape"] = shape or each["file"]
        need(data or not is_open(each["shape"]), f"Input {name} is dynamic. Provide data shapes!")
        static = not is_open(each["shape"])
        need(not (cpp and data and static), f'Model\'s input "{name}" is static. Use -shape')
        each["data"] = [int(dim) for dim in (each["shape"] if static else data).split(",")]
        if len(each["data"]) == 4 and each["data"][1] == 3 and layout in (None, "..." * cpp):
            each["type"] = "u8"


def read_values(inputs, words, cpp):
    """Returns the distinct values of each input that has a file."""
    if not words:
        return {}
    if ":" in words[0]:
        files = dict(word.split(":", 1) for word in words)
        plain = cpp or all(re.fullmatch(r"[\w.]+", name) for name in files)
        need(plain and files.keys() <= inputs.keys(), "Wrong input mapping! Cannot find inputs")
    else:
        names = sorted(inputs) if cpp else inputs
        files = dict(zip(names, words[0].split(","), strict=True))
    need(not cpp or len(files) == len(inputs), "Number of inputs specified in -i must be equal")
    values = {}
    for name, path in files.items():
        form = f"<{math.prod(inputs[name]['data'])}{PACKED[inputs[name]['type']]}"
        data = Path(path).read_bytes()
        need(len(data) == struct.calcsize(form), f"File {path} contains {len(data)} bytes")
        values[name] = sorted(set(struct.unpack(form, data)))
    return values


def write_counters(options, inputs, kind, latency_ms):
    first = next(iter(inputs.values()))["shape"].split(",")
    dims = "".join(f"<dim>{-1 if is_open(dim) else dim}</dim>" for dim in first)
    rows = [("fc<1>", "FullyConnected", f"fully_connected_gpu_bf_tiled__{kind}", 0.75)]
    rows += [("softmax", "Softmax", f"softmax_gpu_bf__{kind}", 0.25)]
    lines = ["layerName;execStatus;layerType;execType;realTime (ms);cpuTime (ms)"]
    lines += [f"{n};EXECUTED;{t};{k};{share * latency_ms:.3f};0.000" for n, t, k, share in rows]
    lines += ["add;OPTIMIZED_OUT;Add;undef;0.000;0.000", f"Total;;;;{latency_ms:.3f};0.000", ""]
    folder = Path(options["report_folder"])
    (folder / "benchmark_average_counters_report.csv").write_text("\n".join(lines))
    if "exec_graph_path" in options:
        Path(options["exec_graph_path"]).write_text(
            '<?xml version="1.0"?><net name="runtime_gpu_graph"><layers>'
            '<layer id="1" name="fc&lt;1>" type="FullyConnected">'
            f'<data originalLayersNames="fc&lt;1>,add" runtimePrecision="{kind}" />'
            f'<input><port id="0">{dims}</port></input></layer></layers></net>'
        )


def write_report(options, cpp, count, duration_ms, latency_ms):
    names = ("latency (ms)", "avg latency", "min latency", "max latency")
    results = dict.fromkeys(names, f"{latency_ms:.2f}")
    results |= {"total number of iterations": str(count), "total execution time (ms)": "1.00"}
    if cpp:
        results = {f"latency_{name}": latency_ms for name in ("median", "avg", "min", "max")}
        results |= {"iterations_num": count, "execution_time": duration_ms}
    results["throughput"] = 1000 * count / duration_ms
    report = {"cmd_options": {"d": options["d"]}, "execution_results": results}
    (Path(options["report_folder"]) / "benchmark_report.json").write_text(json.dumps(report))


def run(config, call):
    flavour, fault = config["flavour"], config.get("fault")
    cpp = flavour == "c++"
    step(1)
    options = parse(call["argv"], cpp)
    if "h" in options:
        print("benchmark_app [OPTION]" if cpp else "usage: benchmark_app --path_to_model PATH")
        print("\nAvailable target devices:  " + "  ".join(config["devices"]))
        return
    tuned = options.keys() & {"nstreams", "nthreads"}
    need(options.get("hint") == "none" or not tuned, "-nstreams, -nthreads and -pin are fine tune")
    need(options.get("t", "1").isdigit() and options["niter"].isdigit(), "illegal value")
    step(2)
    info(f"Build ................................. {VERSIONS[flavour]}-1-abc")
    device = options.get("d", "CPU")
    need(device in config["devices"], f'Device with "{device}" name is not registered in the')
    gpu = device != "CPU"
    kind = options.get("infer_precision", "f16" if gpu else "bf16")
    need(kind in ("f32", "f16") or not gpu, "Invalid value for property INFERENCE_PRECISION_HINT")
    step(4)
    inputs = read_inputs(options["m"])
    info("Read model took 12.50 ms")
    settle(inputs, options, cpp)
    step(6)
    info("Model inputs:")
    for name, each in inputs.items():
        shape = "9,9" if fault == "shape" else each["shape"]
        info(f"    {name} (node: {name}) : {each['type']} / [...] / [{shape}]")
    step(7)
    if fault == "hang":
        print("[ WARNING ] waiting for the device", flush=True)
        time.sleep(300)
    if fault == "crash":
        print("Abort was called at 44 line in file: drm_neo.cpp", flush=True)
        os._exit(134)
    need(fault != "memory", "[GPU] clEnqueueNDRangeKernel: CL_MEM_OBJECT_ALLOCATION_FAILURE")
    info("Compile model took 1027.40 ms")
    step(8)
    word = {"f32": "float32", "f16": "float16", "bf16": "bfloat16"}[kind]
    info(f"  INFERENCE_PRECISION_HINT: {kind if cpp else f'<Type: {word!r}>'}")
    info(f"  NUM_STREAMS: {options.get('nstreams', 2)}")
    dynamic = any(is_open(each["shape"]) for each in inputs.values())
    opened = any(is_open(each["shape"]) > is_open(each["file"]) for each in inputs.values())
    need(
        flavour != "python-2023.0" or not opened,
        "Benchmarking of the model with dynamic shapes is available for async API only.",
    )
    call["values"] = read_values(inputs, options.get("i"), cpp)
    call["types"] = [each["type"] for each in inputs.values()]
    api = options.get("api", "async")
    requests = 1 if api == "sync" else int(options.get("nireq", 4))
    more = f", {requests} inference requests" if api == "async" else ""
    step(10, f" (Start inference {api}hronously{more}, limits: {options['niter']} iterations)")
    only = options.get("inference_only", str(not dynamic)).lower() == "true" and fault != "fills"
    info(f"Benchmarking in {'inference only' if only else 'full'} mode (inputs filling).")
    info("First inference took 109.96 ms")

    batch = next(iter(inputs.values()))["data"][0]
    latency_ms = (0.51234 if dynamic else 2.01234) * batch * math.sqrt(requests)
    count = max(int(options["niter"]), int(1000 * int(options.get("t", 0)) / latency_ms))
    count += -count % requests
    duration_ms = count * latency_ms / requests
    step(11)
    if options.get("report_type") == "average_counters":
        write_counters(options, inputs, "f16" if fault == "fp16" else kind, latency_ms)
    if "json_stats" in options:
        write_report(options, cpp, count, duration_ms, latency_ms)
    used = "GPU.0" if device == "GPU" else device
    info(f"Execution Devices: [ {used} ]" if cpp else f"Execution Devices:['{used}']")
    info(f"Count:            {count} iterations")
    info(f"Duration:         {duration_ms:.2f} ms")
    info("Latency:")
    for name in ("Median", "Average", "Min", "Max"):
        info(f"   {name}:        {latency_ms:.2f} ms")
    info(f"Throughput:   {1000 * count / duration_ms:.2f} FPS")


def main(folder):
    config = json.loads((folder / "config.json").read_text())
    call = {"argv": sys.argv[1:], "telemetry": os.environ.get("CI") != "true"}
    try:
        run(config, call)
    except ToolError as error:
        print(f"[ ERROR ] Exception from src/inference/src/cpp/core.cpp:107:\n{error}\n")
        if config["flavour"] == "c++":
            sys.exit(3)
        print("Traceback (most recent call last):" + '\n  File "main.py", line 1, in main' * 9)
        sys.exit(1)
    finally:
        with (folder / "calls").open("a") as calls:
            print(json.dumps(call), file=calls)
