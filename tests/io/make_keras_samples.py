"""Writes samples/keras with Keras 3.16 on JAX."""

import os
import subprocess
import sys
from pathlib import Path

os.environ["KERAS_BACKEND"] = "jax"

import keras
import numpy as np

FOLDER = Path(__file__).parent / "samples/keras"


@keras.saving.register_keras_serializable()
class Worded(keras.layers.Identity):
    """Keeps a vocabulary as Keras's text layers do, which need TensorFlow."""

    def save_assets(self, folder):
        Path(folder, "vocabulary.txt").write_text("the\ncat\n")


def build():
    keras.utils.set_random_seed(13)
    twice = keras.layers.Dense(8, activation="relu")
    start = keras.Input((8,))
    end = keras.layers.Dense(2, dtype="bfloat16")(twice(twice(Worded()(start))))
    return keras.Model(start, end)


def main():
    model = build()
    if len(sys.argv) > 1:
        model.save(FOLDER / sys.argv[1])
        return
    (FOLDER / "sharded").mkdir(exist_ok=True)
    # The first layer's kernel fills a shard, so that its bias goes to the next.
    model.save_weights(FOLDER / "sharded/model.weights.json", max_shard_size=260 / 2**30)
    model.save_weights(FOLDER / "whole.weights.h5")
    np.save(FOLDER / "kernel.npy", model.get_weights()[0])
    # Each process has its own addresses, and its own second.
    for name in ["first.keras", "again.keras"]:
        subprocess.run([sys.executable, __file__, name], check=True)


if __name__ == "__main__":
    main()
