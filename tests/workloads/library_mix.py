"""Exercises the interpreter and its C modules for the given CPU seconds."""
import json
import re
import sys
import time
import zlib


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def round_trip(size):
    text = json.dumps([{"id": i, "tags": [str(i * j) for j in range(5)]} for i in range(size)])
    items = sorted(json.loads(text), key=lambda item: item["tags"][2])
    return len(items), len(re.findall(r"\d{3}", text)), len(zlib.compress(text.encode()))


def work(seconds):
    while time.process_time() < seconds:
        fibonacci(22)
        round_trip(1500)


work(float(sys.argv[1]))
