"""A HIP runtime on a clock of its own, and the part of rocprofv3 that lives in a process."""

import atexit
import contextlib
import json
import os
import sys
from pathlib import Path

import machine

CALLS = ["hipGetDevice", "hipLaunchKernel", "hipMemcpyAsync", "hipDeviceSynchronize"]
RANGE = "roctxThreadRangeA" if machine.RELEASE >= (7, 0) else "roctxRangePushA"
KINDS = [
    {"kind": "NONE", "operations": []},
    {"kind": "HIP_RUNTIME_API", "operations": CALLS},
    {"kind": "MARKER_CORE_API", "operations": ["roctxMarkA", RANGE]},
    {"kind": "MEMORY_COPY", "operations": ["MEMORY_COPY_NONE", "MEMORY_COPY_HOST_TO_DEVICE"]},
]
VARIABLES = {
    "kernel_dispatch": "ROCPROF_KERNEL_TRACE",
    "hip_api": "ROCPROF_HIP_RUNTIME_API_TRACE",
    "marker_api": "ROCPROF_MARKER_API_TRACE",
    "memory_copy": "ROCPROF_MEMORY_COPY_TRACE",
}
CALL_NS = 2000


class Hip:
    def __init__(self):
        if not machine.hip_gpus():
            sys.exit("HIP error: no ROCm-capable device is detected")
        self.agent = {"handle": 900 + machine.hip_gpus()[0]["node"]}
        self.now = self.free = 5_000_000_000_000
        self.ids, self.symbols, self.messages = 0, [""], []
        self.records = {name: [] for name in VARIABLES}
        self.folder = os.environ.get("ROCPROF_OUTPUT_PATH")
        if self.folder:
            spools = Path(os.environ.get("ROCPROF_TMPDIR", "."), ".rocprofv3")
            spools.mkdir(exist_ok=True)
            self.spool = spools / f"{os.getppid()}-{os.getpid()}-kernel_trace.dat"
            self.spool.write_text("records")
            atexit.register(self.write)

    def record(self, name, number, start, end, **fields):
        ids = {"correlation_id": {"internal": number, "external": 0}, "thread_id": os.getpid()}
        if os.environ.get(VARIABLES[name]):
            times = {"start_timestamp": start, "end_timestamp": end}
            self.records[name].append({**fields, **ids, **times})

    def call(self, name, until=0):
        self.ids += 1
        start, self.now = self.now, max(self.now + CALL_NS, until)
        self.record("hip_api", self.ids, start, self.now, kind=1, operation=CALLS.index(name))

    def enqueue(self, name, ns, **fields):
        start = max(self.now, self.free)
        self.free = start + ns
        self.record(name, self.ids, start, self.free, **fields)

    def launch(self, name, ns, lost=False):
        self.call("hipGetDevice")
        self.call("hipLaunchKernel")
        if name not in self.symbols:
            self.symbols.append(name)
        info = {
            "agent_id": self.agent,
            "queue_id": {"handle": 1},
            "kernel_id": self.symbols.index(name),
            "group_segment_size": 1024,
            "workgroup_size": {"x": 256, "y": 1, "z": 1},
            "grid_size": {"x": 26624, "y": 1, "z": 1},
        }
        if not lost:
            self.enqueue("kernel_dispatch", ns, dispatch_info=info)

    def copy(self, ns):
        self.call("hipMemcpyAsync")
        ends = {"src_agent_id": {"handle": 900}, "dst_agent_id": self.agent}
        self.enqueue("memory_copy", ns, kind=3, operation=1, bytes=4096, **ends)

    def synchronize(self):
        self.call("hipDeviceSynchronize", until=self.free + CALL_NS)

    @contextlib.contextmanager
    def range(self, name):
        self.ids += 1
        number, start = self.ids, self.now + 100
        self.now += 200
        self.messages.append({"key": number, "value": name})
        yield
        self.now += 100
        if machine.FAULT != "no_ranges":
            self.record("marker_api", number, start, self.now, kind=2, operation=1)

    def table(self):
        rows = ['"Kind","Agent_Id","Queue_Id","Kernel_Name","Start_Timestamp","End_Timestamp"']
        for r in self.records["kernel_dispatch"]:
            name = self.symbols[r["dispatch_info"]["kernel_id"]]
            times = f"{r['start_timestamp']},{r['end_timestamp']}"
            rows.append(f'"KERNEL_DISPATCH",2,1,"{name}",{times}')
        return "\n".join(rows) + "\n"

    def document(self):
        agents = [{"id": {"handle": 900}, "type": 1, "node_id": 0, "name": "A processor"}]
        for gpu in machine.GPUS:
            names = {"name": gpu["target"], "product_name": gpu["model"], "node_id": gpu["node"]}
            agents.append({"id": {"handle": 900 + gpu["node"]}, "type": 2, **names})
        process = {
            "metadata": {"pid": os.getpid()},
            "agents": agents,
            "strings": {"buffer_records": KINDS, "marker_api": self.messages},
            "kernel_symbols": [
                {"kernel_id": i, "formatted_kernel_name": name, "arch_vgpr_count": 64}
                for i, name in enumerate(self.symbols)
            ],
            "buffer_records": self.records,
        }
        text = json.dumps({"rocprofiler-sdk-tool": [process]})
        return text[: text.rindex("marker_api")] if machine.FAULT == "cuts_json" else text

    def write(self):
        self.spool.unlink()
        name = os.environ.get("ROCPROF_OUTPUT_FILE_NAME", "host/%pid%")
        prefix = Path(self.folder, name.replace("%pid%", str(os.getpid())))
        prefix.parent.mkdir(exist_ok=True)
        formats = os.environ["ROCPROF_OUTPUT_FORMAT"].split(",")
        if machine.RELEASE >= (6, 4) and not any(self.records.values()):
            return
        if "csv" in formats:
            Path(f"{prefix}_kernel_trace.csv").write_text(self.table())
        if "json" in formats and machine.FAULT != "only_tables":
            Path(f"{prefix}_results.json").write_text(self.document())
        if os.environ.get("ROCPROF_LOG_LEVEL") != "fatal":
            print("E20250101 output_stream.cpp:105] Opened result file\n" * 9, file=sys.stderr)
