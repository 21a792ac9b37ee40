"""hot.py MILLISECONDS [fork]: known stacks through Python's trampolines and a call back from C."""
import os
import sys
import time


def leaf(value):
    for i in range(200):
        value = (value * 31 + i) % 1009
    return value


class Sorter:
    def middle(self):
        return sorted(range(20), key=leaf)


def outer(seconds):
    while time.process_time() < seconds:
        Sorter().middle()


Sorter().middle()
print(os.getpid(), flush=True)
if "fork" in sys.argv and os.fork():
    os.wait()
else:
    outer(int(sys.argv[1]) / 1000)
