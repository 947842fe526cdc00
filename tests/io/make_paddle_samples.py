"""Writes the PaddlePaddle files in samples/. Made with paddlepaddle 3."""

from pathlib import Path

import paddle

SAMPLES = Path(__file__).parent / "samples"

layer = paddle.nn.Linear(3, 2)
layer.weight.set_value(paddle.arange(6, dtype="float32").reshape([3, 2]))
layer.bias.set_value(paddle.to_tensor([0.5, -2.0]))
layer.register_buffer("gain", paddle.to_tensor([1.5, 2.5]).astype("bfloat16"))
paddle.save(layer.state_dict(), str(SAMPLES / "linear.pdparams"))
paddle.save({"model": layer.state_dict(), "epoch": 3}, str(SAMPLES / "nested.pdparams"), protocol=2)
