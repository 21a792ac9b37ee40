"""Scenes whose stacks are known: scenes.py SCENE SECONDS [LIBRARY]. Prints its pid when it is ready.

The library is built from callees.c. Tests find a line by the comment at its end."""
import asyncio
import ctypes
import functools
import os
import sys
import threading
import time


def spin(count):
    first = 1000  # Smaller numbers are cached, and would be quicker.
    for number in range(first, first + count): number += number  # the hot line


def repeat(*functions):
    while time.monotonic() < END:
        for function in functions:
            function()


def decorated(function):
    @functools.wraps(function)
    def wrapper(*args):
        return function(*args)

    return wrapper


class Work:  # The work varies, so that it cannot keep step with the samples.
    @decorated
    def heavy(self):
        spin(3 * (2000 + time.monotonic_ns() // 7 % 2000))  # the heavy call

    @staticmethod
    def légère_軽():
        spin(3000)


def split():
    repeat(Work().heavy, Work.légère_軽)


def left():
    LIBRARY.spin_left(100)


def right():
    LIBRARY.spin_right(100)


def pair():
    repeat(left, right)


def compute():
    spin(3000)


def rest():
    time.sleep(0.0005)  # the sleeping line


def bursts():
    repeat(compute, rest)


def descend(depth):
    return descend(depth - 1) if depth else repeat(compute)


def descend_through_c(depth):
    return max(map(descend_through_c, [depth - 1])) if depth else repeat(compute) or 0


def deep():
    sys.setrecursionlimit(5000)
    descend(1000)


def deep_through_c():
    descend_through_c(200)


def produce():
    for _ in range(3):
        yield spin(3000)


def consume():
    return sum(1 for _ in produce())


async def step():
    spin(9000)
    await asyncio.sleep(0)


async def serve():
    while time.monotonic() < END:
        await step()
        consume()
        LIBRARY.call_back(CALLBACK)


def called_back():
    spin(9000)


CALLBACK = ctypes.CFUNCTYPE(None)(called_back)


def styles():
    asyncio.run(serve())


def wait_for_end():
    time.sleep(max(END - time.monotonic(), 0))  # the waiting line


def threads():
    threading.Thread(target=wait_for_end, name="waiter").start()
    threading.Thread(target=repeat, args=[compute], name="a worker with a long name, é").start()
    repeat(Work().heavy)


def in_child():
    repeat(compute)


def family():
    if os.fork() == 0:
        in_child()
        os.execv(sys.executable, [sys.executable, __file__, "split", sys.argv[2]])
    os.wait()


def forked_from_c():
    if ctypes.PyDLL(None).fork() == 0:
        in_child()
        os._exit(0)
    os.wait()


def handle_request():
    """Parent and child then make different code, with the same address and number."""
    is_child = os.fork() == 0
    names = {}
    exec(f"def made_in_{['parent', 'child_'][is_child]}(call): call(1000)", names)
    KEPT.append(names)
    if is_child:
        names["made_in_child_"](LIBRARY.spin_left)
        respond()
        os._exit(0)
    os.wait()


def respond():
    LIBRARY.spin_right(2000)


KEPT = []


def fork_per_request():
    repeat(handle_request)


def in_subinterpreter():
    source = f"""import time
def inside():
    while time.monotonic() < {END}: sum(range(9000))
inside()"""
    if sys.version_info >= (3, 13):
        import _interpreters

        _interpreters.exec(_interpreters.create(), source)
    else:
        import _xxsubinterpreters

        interpreter = _xxsubinterpreters.create()
        _xxsubinterpreters.run_string(interpreter, source)


def churn():
    """Each function is freed before the next is made. Its number says which callee it has."""
    number = 0
    while time.monotonic() < END:
        number = (number + 1) % 100
        names = {}
        callee = ["spin_left", "spin_right"][number % 2]
        exec(f"def made_{number:02}(call): call(3000)", names)
        names.pop(f"made_{number:02}")(getattr(LIBRARY, callee))


END = time.monotonic() + float(sys.argv[2])
LIBRARY = ctypes.CDLL(sys.argv[3]) if sys.argv[3:] else None
print(os.getpid(), flush=True)
globals()[sys.argv[1]]()
