"""Units of work for the tests. They are in a module of their own, which the workers can import."""

import os
import time

from lapilli.core.errors import InputError

unpacked = []


class Counted:
    """Notes each time that it arrives in a process."""

    def __init__(self, label, values):
        self.label, self.values = label, values

    def __setstate__(self, state):
        self.__dict__ = state
        unpacked.append(self.label)


def slow_sum(shared, unit):
    time.sleep(0.05)
    return float(shared.values[unit]), os.getpid(), unpacked.count(shared.label)


def echo(shared, unit):
    return shared, unit


def refuse(shared, unit):
    raise InputError("No good.", "dem")


def plugins_held(dask_worker):
    return [name for name in dask_worker.plugins if name.startswith("lapilli/")]
