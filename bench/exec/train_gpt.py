"""Trains a small GPT for 50 steps under torch.compile's max-autotune.

Run it alone and under `warpsmith exec --no-fallback`.

Prints the losses and the median step time as JSON.
"""

import json
import statistics
import time
from typing import Any

import torch  # type: ignore[import-not-found]

LAYERS, WIDTH, HEADS, VOCABULARY, BATCH, LENGTH, STEPS = 2, 512, 8, 2048, 32, 512, 50
F = torch.nn.functional
Tensor = Any


def make_weights() -> dict[str, Tensor]:
    shapes = {"tokens": (VOCABULARY, WIDTH), "places": (LENGTH, WIDTH)}
    for layer in range(LAYERS):
        shapes |= {f"{name}{layer}": (WIDTH, WIDTH) for name in "qkvo"}
        shapes |= {f"up{layer}": (4 * WIDTH, WIDTH), f"down{layer}": (WIDTH, 4 * WIDTH)}
    return {name: (0.02 * torch.randn(shape, device="cuda")).requires_grad_() for name, shape in shapes.items()}


def loss_of(weights: dict[str, Tensor], tokens: Tensor) -> Tensor:
    x = F.embedding(tokens[:, :-1], weights["tokens"]) + weights["places"]
    for layer in range(LAYERS):
        normal = F.layer_norm(x, (WIDTH,))
        q, k, v = (F.linear(normal, weights[f"{n}{layer}"]).unflatten(2, (HEADS, -1)).transpose(1, 2) for n in "qkv")
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + F.linear(mixed.transpose(1, 2).flatten(2), weights[f"o{layer}"])
        hidden = F.gelu(F.linear(F.layer_norm(x, (WIDTH,)), weights[f"up{layer}"]))
        x = x + F.linear(hidden, weights[f"down{layer}"])
    logits = F.linear(F.layer_norm(x, (WIDTH,)), weights["tokens"])
    return F.cross_entropy(logits.flatten(0, 1).float(), tokens[:, 1:].flatten())


def main() -> None:
    torch.manual_seed(0)
    weights = make_weights()
    optimiser = torch.optim.AdamW(weights.values(), lr=1e-4, fused=True)
    compiled = torch.compile(loss_of, mode="max-autotune")
    losses, times = [], []
    for _ in range(STEPS):
        # Counting from a random start: easy enough for the loss to fall in 50 steps.
        tokens = (torch.randint(VOCABULARY, (BATCH, 1)) + torch.arange(LENGTH + 1)).cuda() % VOCABULARY
        start = time.perf_counter()
        with torch.autocast("cuda", torch.bfloat16):
            loss = compiled(weights, tokens)
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.item())
        times.append(time.perf_counter() - start)
    print(json.dumps({"first_step_s": times[0], "step_ms": 1000 * statistics.median(times), "losses": losses}))


if __name__ == "__main__":
    main()
