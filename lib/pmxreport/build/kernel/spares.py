"""Processes that are to become kernels. Where none can be forked, they start early and load while the command does."""

import atexit
import multiprocessing
from dataclasses import dataclass
from typing import Any

from pmxreport.build.kernel.life import live
from pmxreport.build.kernel.process import forks


@dataclass(frozen=True)
class Spare:
    """A process that has run no notebook, and the line on which it waits for its orders."""

    process: Any
    line: Any


_WAITING: list[Spare] = []


def keep_ready(count: int, thorough: bool = False) -> None:
    """Have so many wait. `thorough` ones, which have time to spare, load all chapters and pandas."""
    while not forks() and len(_WAITING) < count:
        _WAITING.append(_start(thorough))
        atexit.unregister(dismiss)
        atexit.register(dismiss)  # to run before multiprocessing's own handler, which would wait for them


def take() -> Spare:
    try:
        return _WAITING.pop(0)
    except IndexError:
        return _start(thorough=False)


def dismiss() -> None:
    while _WAITING:
        _WAITING.pop().process.kill()


def _start(thorough: bool) -> Spare:
    context: Any = multiprocessing.get_context("forkserver" if forks() else "spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=live, args=(theirs, thorough))
    with theirs:
        process.start()
    return Spare(process, ours)
