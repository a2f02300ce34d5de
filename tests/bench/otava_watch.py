"""Watches series with Apache Otava, as AnalyzedSeries.append does. trends.py runs it in Otava's own
environment. Each line of the input is a series, and each line of the output has the indices of the
change points after every point of it, and the CPU time that they took."""

import importlib
import json
import sys
import time
import warnings

FIRST = 3  # points; its t-test needs as many

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    compute = importlib.import_module("otava.analysis").compute_change_points
    options = json.loads(sys.argv[1])
    until_alarm = sys.argv[2] == "until-alarm"
    for line in sys.stdin:
        values, began = json.loads(line), time.process_time()
        looks: list[list[int]] = [[] for _ in range(FIRST - 1)]
        weak: list[object] = []
        for count in range(FIRST, len(values) + 1):
            found, weak = compute(values[:count], new_data=1, old_weak_cp=weak, **options)
            looks.append([int(change.index) for change in found])
            if found and until_alarm:
                break
        print(json.dumps({"looks": looks, "cpu_s": time.process_time() - began}), flush=True)
