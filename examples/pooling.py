"""Turns batches of token embeddings into sentence embeddings, and times that. docs/guide/tuning.md tunes it."""
# mypy: disable-error-code="import-not-found, untyped-decorator"

import statistics

import torch

BATCHES, SENTENCES, TOKENS, WIDTH = 8, 64, 512, 1024


@torch.compile
def pool(tokens: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    mean = (tokens * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
    return torch.nn.functional.normalize(mean, dim=-1)


def main() -> None:
    torch.manual_seed(0)
    batches = [torch.randn(SENTENCES, TOKENS, WIDTH, device="cuda", dtype=torch.bfloat16) for _ in range(BATCHES)]
    lengths = torch.randint(1, TOKENS, (SENTENCES, 1), device="cuda")
    mask = (torch.arange(TOKENS, device="cuda") < lengths).bfloat16()
    pool(batches[0], mask)

    # A batch takes less time than Python needs to launch it, so a server would replay a graph.
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        sentences = [pool(batch, mask) for batch in batches]
    events = [torch.cuda.Event(enable_timing=True) for _ in range(200)]
    for event in events:
        graph.replay()
        event.record()
    torch.cuda.synchronize()
    replay = statistics.median(a.elapsed_time(b) for a, b in zip(events, events[1:], strict=False))
    print(f"{1000 * replay / BATCHES:.1f} us a batch; checksum {torch.cat(sentences).view(torch.int16).sum().item()}")


if __name__ == "__main__":
    main()
