"""Runs scripts in forks of one process that has imported PyTorch, which saves seconds for each.

python forking.py SOCKET                     serves until its input is closed
python -S forking.py SOCKET SCRIPT WORD...   stands in for `python SCRIPT WORD...`
"""

import json
import os
import socket
import sys


def ask(address, words):
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        request = json.dumps([words, os.getcwd(), dict(os.environ)]).encode()
        socket.send_fds(server, [b"!"], [1, 2])
        server.sendall(request)
        server.shutdown(socket.SHUT_WR)
        sys.exit(int(server.recv(16) or 99))


def become_script(client):
    import atexit
    import random
    import runpy
    import traceback

    import numpy as np
    import torch

    from sumscope._locate.session import attach

    os.setsid()
    for number, stream in enumerate(socket.recv_fds(client, 1, 2)[1], 1):
        os.dup2(stream, number)
    sys.argv[:], folder, variables = json.load(client.makefile())
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    sys.path[0] = os.path.dirname(sys.argv[0])
    torch.set_num_threads(int(os.environ["OMP_NUM_THREADS"]))
    for reseed in (torch.seed, np.random.seed, random.seed):
        reseed()
    atexit._clear()
    if "SUMSCOPE_LOCATE" in os.environ:
        attach(os.environ["SUMSCOPE_LOCATE"])
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
        status = 0
    except Exception:
        traceback.print_exc()
        status = 1
    atexit._run_exitfuncs()
    sys.stdout.flush()
    client.sendall(b"%d" % status)


def serve(address):
    import gc
    import select

    import torch._dynamo  # noqa: F401  Every optimiser imports it.

    import sumscope._locate.replay
    import sumscope._locate.session
    import sumscope.torch  # noqa: F401

    gc.freeze()
    children = []
    with socket.socket(socket.AF_UNIX) as door:
        door.bind(address)
        door.listen()
        print("ready", flush=True)
        while sys.stdin not in select.select([door, sys.stdin], [], [])[0]:
            with door.accept()[0] as client:
                children.append(os.fork())
                if not children[-1]:
                    try:
                        become_script(client)
                    finally:
                        os._exit(0)
    for child in children:
        os.waitpid(child, 0)
    os._exit(0)  # Taking PyTorch down takes a second.


if __name__ == "__main__":
    ask(sys.argv[1], sys.argv[2:]) if sys.argv[2:] else serve(sys.argv[1])
