"""Runs the program that SUMSCOPE names."""

import json
import os
import subprocess


def run(*args, status=0):
    command = [os.environ["SUMSCOPE"], *map(str, args)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300)
    assert done.returncode == status, done.stderr
    return done


def document(*args, status=0):
    return json.loads(run(*args, "--json", status=status).stdout)


def listing(path, *options):
    """Each tensor's type, shape and digest."""
    tensors = document("fingerprint", path, *options)["tensors"]
    return {t["name"]: (t["dtype"], t["shape"], t["digest"]) for t in tensors}
