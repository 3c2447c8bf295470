"""Runs a command, and prints as JSON what it took and wrote.

It runs on the cluster's head, so that entering the cluster is not part of the time.
"""
import contextlib
import ctypes
import json
import os
import resource
import subprocess
import sys
import time

PR_SET_CHILD_SUBREAPER = 36
KEPT_BYTES = 1 << 16


def main() -> None:
    # Adopting orphans puts the CPU time of an ssh that nobody waited for on the bill too.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    reader, writer = os.pipe()
    buffer = bytearray(1 << 20)
    kept = b""
    size = 0

    start = time.perf_counter()
    command = subprocess.Popen(sys.argv[1:], stdout=writer)
    os.close(writer)
    while count := os.readv(reader, [buffer]):
        if size < KEPT_BYTES:
            kept += buffer[:count]
        size += count
    status = command.wait()
    wall = time.perf_counter() - start
    ended_ns = time.time_ns()

    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = {
        "status": status,
        "wall_ms": 1000 * wall,
        "cpu_ms": 1000 * (usage.ru_utime + usage.ru_stime),
        "ended_ns": ended_ns,
        "size": size,
        "text": kept[:KEPT_BYTES].decode(errors="replace"),
    }
    json.dump(result, sys.stdout)


if __name__ == "__main__":
    main()
