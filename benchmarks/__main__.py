"""`python -m benchmarks [NAME...]`: every timing, each in a process of its own."""

import sys

from benchmarks.harness import run_module

TIMINGS = (
    *("texture", "preparation", "networks", "gpu", "network_memory", "live", "reading"),
    *("commands", "audit", "gui", "stalls", "large_study"),
)

for name in sys.argv[1:] or TIMINGS:
    seconds, megabytes, table = run_module(f"benchmarks.{name}")
    print(f"\n{name}: {seconds:.0f} s, peak memory {megabytes:,.0f} MB\n\n{table}", flush=True)
