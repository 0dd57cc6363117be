"""Exports a small decode step from PyTorch. It wrote decode_step.onnx, which docs/decode-step.md compiles."""

import sys
from typing import Any

import torch

LAYERS, WORDS, WIDTH = 2, 128, 32


class Layer(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.q_proj, self.k_proj, self.v_proj, self.o_proj, self.up_proj, self.down_proj = (
            torch.nn.Linear(WIDTH, WIDTH, bias=False) for _ in range(6))

    def forward(self, x: Any, past_key: Any, past_value: Any) -> Any:
        key = torch.cat([past_key, self.k_proj(x)], dim=1)
        value = torch.cat([past_value, self.v_proj(x)], dim=1)
        scores = self.q_proj(x) @ key.transpose(1, 2) * WIDTH ** -0.5
        x = x + self.o_proj(scores.softmax(-1) @ value)
        return x + self.down_proj(self.up_proj(x).relu()), key, value


class DecodeStep(torch.nn.Module):
    """Takes one token for each sequence, and the caches so far. Gives the logits, and caches that are one longer."""

    def __init__(self) -> None:
        super().__init__()
        self.embed_tokens = torch.nn.Embedding(WORDS, WIDTH)
        self.layers = torch.nn.ModuleList(Layer() for _ in range(LAYERS))
        self.lm_head = torch.nn.Linear(WIDTH, WORDS, bias=False)

    def forward(self, input_ids: Any, past: list[Any]) -> Any:
        x, present = self.embed_tokens(input_ids), []
        for at, layer in enumerate(self.layers):
            x, key, value = layer(x, past[2 * at], past[2 * at + 1])
            present += [key, value]
        return self.lm_head(x), *present


torch.manual_seed(0)
past = [f"past.{at}.{kind}" for at in range(LAYERS) for kind in ("key", "value")]
present = [name.replace("past", "present") for name in past]
example = torch.zeros(2, 1, dtype=torch.int64), [torch.zeros(2, 7, WIDTH, dtype=torch.float16) for _ in past]
torch.onnx.export(DecodeStep().half().eval(), example, sys.argv[1], dynamo=False, opset_version=17,
                  input_names=["input_ids", *past], output_names=["logits", *present],
                  dynamic_axes={"input_ids": {0: "batch"}, **{name: {0: "batch", 1: "past"} for name in past}})
