"""`pipeline.py ROUNDS PERCENT` makes checksum() do that much of its usual work."""

import json
import sys


def generate(seed):
    return [{"id": (seed + i * 7919) % 10007, "name": f"item {i}"} for i in range(2000)]


def group(items):
    groups = {}
    for item in items:
        groups.setdefault(item["id"] % 64, []).append(item["name"])
    return groups


def checksum(steps):
    total = 0
    for step in range(steps):
        total = (total * 31 + step) & 0xFFFF
    return total


rounds, percent = map(int, sys.argv[1:3])
seed = 1
for _ in range(rounds):
    items = json.loads(json.dumps(generate(seed)))
    items.sort(key=lambda item: item["id"])
    group(items)
    seed = checksum(480 * percent)
