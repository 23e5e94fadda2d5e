"""Made-up traces of a program whose times are known, in each profiler's format."""

import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass, field

PID = 4321
LATENCY = 4
SPACING = 1


@dataclass
class Trace:
    """Times are in microseconds. Each stream runs its work in turn."""

    rank: int | None = None
    host: str = ""
    now: float = 1000
    events: list = field(default_factory=list)
    free: dict = field(default_factory=dict)
    steps: int = 0

    def add(self, category, name, start, end, **args):
        on_gpu = "stream" in args
        pid, tid = (args["device"], args["stream"]) if on_gpu else (PID, PID)
        event = {"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid, "ts": start}
        self.events.append(event | {"dur": end - start, "args": args})

    def call(self, name, end):
        correlation = len(self.events) + 1
        self.add("cuda_runtime", name, self.now, end, correlation=correlation)
        self.now = end
        return correlation

    def work(self, category, name, length, correlation, stream=7, **args):
        start = max(self.now + LATENCY, self.free.get(stream, 0) + SPACING)
        self.free[stream] = start + length
        args |= {"device": 0, "stream": stream, "correlation": correlation}
        self.add(category, name, start, start + length, **args)

    def kernel(self, name, length, correlation, stream=7):
        shape = {"grid": [264, 1, 1], "block": [256, 1, 1], "registers per thread": 32}
        self.work("kernel", name, length, correlation, stream, **shape)

    def launch(self, name="add", length=3, dispatch=26, stream=7):
        start = self.now
        self.now += dispatch
        self.kernel(name, length, self.call("cudaLaunchKernel", self.now + 5), stream)
        self.add("cpu_op", f"aten::{name}", start + 1, self.now, **{"Input Dims": [[8, 8], []]})

    def graph(self, lengths):
        correlation = self.call("cudaGraphLaunch", self.now + 10)
        for number, length in enumerate(lengths):
            self.kernel(f"node{number}", length, correlation)

    def upload(self, length):
        correlation = len(self.events) + 2
        name = "Memcpy HtoD (Pageable -> Device)"
        self.work("gpu_memcpy", name, length, correlation, bytes=10_000 * length)
        self.call("cudaMemcpyAsync", self.free[7])

    def wait(self, at=None):
        start = self.now
        self.now += 1
        self.call("cudaStreamSynchronize", max(self.now, *self.free.values()) + 2)
        if at:
            self.add("cpu_op", "aten::item", start + 0.5, self.now)
            self.add("python_function", "torch/_tensor.py(9): item", start + 0.25, self.now)
            self.add("python_function", at, start, self.now)

    def pause(self, length, name=None, category="user_annotation"):
        if name:
            self.add(category, name, self.now, self.now + length)
        self.now += length

    def step(self, body, mark="ProfilerStep#{}"):
        start = self.now
        body(self)
        self.steps += 1
        if mark:
            self.add("user_annotation", mark.format(self.steps), start, self.now)

    def loop(self, body, steps=20, **options):
        for _ in range(steps):
            self.step(body, **options)
        return self

    def document(self):
        gpu = {"id": 0, "name": "A made-up GPU", "numSms": 132}
        document = {"deviceProperties": [gpu], "traceEvents": self.events, "host_name": self.host}
        if self.rank is not None:
            document["distributedInfo"] = {"backend": "nccl", "rank": self.rank}
        return document

    def json(self):
        return json.dumps(self.document(), indent=1).encode()

    def json_of_2021(self):
        names = {"cuda_runtime": "Runtime", "kernel": "Kernel", "gpu_memcpy": "Memcpy"}
        events = [
            event
            | {
                "cat": names.get(event["cat"], "Operator"),
                "tid": f"stream {event['tid']}" if event["pid"] == 0 else str(event["tid"]),
                "ts": 1_623_142_623_000_000 + event["ts"],
            }
            for event in self.events
        ]
        return json.dumps(self.document() | {"traceEvents": events}).encode()

    def export(self, path, pid=PID):
        """As Nsight Systems would. Another call adds another process."""
        process = (1 << 48) + (pid << 24)
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS StringIds (id INTEGER PRIMARY KEY, value)")

            def insert(table, **row):
                columns = ", ".join(f'"{name}"' for name in row)
                database.execute(f"CREATE TABLE IF NOT EXISTS {table} ({columns})")
                marks = ", ".join("?" * len(row))
                database.execute(f"INSERT INTO {table} VALUES ({marks})", [*row.values()])

            def string(text):
                return database.execute("INSERT INTO StringIds VALUES (NULL, ?)", [text]).lastrowid

            for event in self.events:
                insert(**_row_for(event, process, string))
        return path


def _row_for(event, process, string):
    name, args = event["name"], event["args"]
    row = {"start": round(1000 * event["ts"]), "end": round(1000 * (event["ts"] + event["dur"]))}
    if event["cat"] == "cuda_runtime":
        row |= {"globalTid": process + 9, "correlationId": args["correlation"]}
        return row | {"table": "CUPTI_ACTIVITY_KIND_RUNTIME", "nameId": string(name + "_v7000")}
    if "stream" not in args:
        text = name + ", op_id = 7, sizes = [[8, 8], []]" if event["cat"] == "cpu_op" else name
        return row | {"table": "NVTX_EVENTS", "globalTid": process + 9, "text": text}
    row |= {"globalPid": process, "deviceId": 0, "streamId": args["stream"]}
    row["correlationId"] = args["correlation"]
    if event["cat"] == "gpu_memcpy":
        row |= {"bytes": args["bytes"], "copyKind": 1, "srcKind": 0, "dstKind": 2}
        return row | {"table": "CUPTI_ACTIVITY_KIND_MEMCPY"}
    for part in ("grid", "block"):
        row |= {part + axis: size for axis, size in zip("XYZ", args[part], strict=True)}
    return row | {"table": "CUPTI_ACTIVITY_KIND_KERNEL", "demangledName": string(name)}


def launch_bound(trace):
    """1,249 µs, of which the GPU works for 130."""
    for number in range(40):
        trace.launch(*(("mul", 4) if number % 4 == 0 else ("add", 3)))
    trace.wait()
