"""The life of a forked kernel. Each step undoes one way in which it would differ from an ordinary one."""

import atexit
import multiprocessing
import os
import signal
import sys
import threading
from multiprocessing.connection import Connection


def run_kernel(arguments: list[str], folder: str, environment: dict[str, str], ready: Connection) -> None:
    import numpy as np
    from ipykernel.kernelapp import IPKernelApp

    os.setsid()
    threading.Thread(target=_die_with_the_command, daemon=True).start()
    os.chdir(folder)
    os.environ.pop(
        "PYTHONSAFEPATH", None
    )  # the server's, with which a script could not import its neighbours
    os.environ.update(environment)
    np.random.seed()  # or every notebook would draw the same numbers
    sys.argv = ["ipykernel_launcher", *arguments]
    app = IPKernelApp.instance(parent_handle=os.getppid())  # with a parent, it prints no banner
    app.initialize(arguments)
    ready.close()
    app.start()
    # A forked process runs no exit handlers. IPython's clears the variables, which closes files that cells left open.
    atexit.unregister(app.close)
    atexit._run_exitfuncs()


def _die_with_the_command() -> None:
    command = multiprocessing.parent_process()
    assert command is not None
    command.join()
    os.killpg(0, signal.SIGKILL)
