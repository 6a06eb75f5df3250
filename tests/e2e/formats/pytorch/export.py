"""Writes the models in this folder. It needs torch and onnxscript, which the tests do not."""

from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn

FOLDER = Path(__file__).parent


class Policy(nn.Module):
    """Its inputs get the names of the parameters, and it gives a logit for each class."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(2, 48), nn.ReLU(), nn.Linear(48, 2))

    def forward(self, callee_bytes: Tensor, callee_users: Tensor) -> Tensor:
        return self.layers(torch.cat([callee_bytes, callee_users], 1).float().log1p())


def network(*last: nn.Module) -> nn.Module:
    hidden = [nn.BatchNorm1d(2), nn.Linear(2, 48), nn.LayerNorm(48), nn.GELU()]
    return nn.Sequential(*hidden, nn.Linear(48, 1), *last)


def write(
    name: str,
    model: nn.Module,
    inputs: tuple[Tensor, ...],
    loss: Any,
    truth: Tensor,
    **options: Any,
) -> None:
    optimizer = torch.optim.Adam(model.parameters(), 0.03)
    for _ in range(200):
        optimizer.zero_grad()
        loss(model(*inputs), truth).backward()
        optimizer.step()
    path, rows = FOLDER / name, 2 if "dynamic_shapes" in options else 1
    torch.onnx.export(model.eval(), tuple(one[:rows] for one in inputs), path, **options)
    exported = onnx.load(path, load_external_data=False)
    # These hold stack traces.
    for node in exported.graph.node:
        del node.metadata_props[:]
    path.write_bytes(exported.SerializeToString())


torch.manual_seed(0)
first, second = torch.randint(200, (256, 1)), torch.randint(1, 8, (256, 1))
inlines, matrix = first * second < 100, (torch.cat([first, second], 1).float(),)
write("logits.onnx", Policy(), (first, second), nn.CrossEntropyLoss(), inlines.long().ravel())
batch = ({0: "batch"},)
chance = network(nn.Sigmoid())
write("probability.onnx", chance, matrix, nn.BCELoss(), inlines.float(), dynamic_shapes=batch)
write("bytes.onnx", network(), matrix, nn.L1Loss(), first * 3.0 + second)
