"""Prints the tokens a second of `transformers` for SmolLM2-135M's sizes, on random weights.

It does what `cera-llm --bench` does: greedy decoding after a prompt of one token, by the wall
clock, after a first run. It needs torch and transformers, and no network.
"""

import argparse
import statistics
import time

import torch
from transformers import LlamaConfig, LlamaForCausalLM


def rate(model: LlamaForCausalLM, count: int) -> float:
    """A bare loop, which has less to do than `generate`. The tokens stay on the device."""
    tokens, cache = [torch.ones((1, 1), dtype=torch.long, device=model.device)], None
    start = time.perf_counter()
    with torch.inference_mode():
        for _ in range(count):
            output = model(input_ids=tokens[-1], past_key_values=cache, use_cache=True)
            tokens.append(output.logits.argmax(-1))
            cache = output.past_key_values
        torch.cat(tokens).tolist()
    return count / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, default=128)
    parser.add_argument("--device", default="cuda")
    args = parser.parse_args()
    config = LlamaConfig(
        vocab_size=49152,
        hidden_size=576,
        intermediate_size=1536,
        num_hidden_layers=30,
        num_attention_heads=9,
        num_key_value_heads=3,
        rms_norm_eps=1e-5,
        rope_parameters={"rope_type": "default", "rope_theta": 1e5},
        tie_word_embeddings=True,
    )
    with torch.device(args.device):
        model = LlamaForCausalLM(config).eval()
    # cuDNN's attention plans anew for each length of the cache, which would slow f16 down.
    torch.backends.cuda.enable_cudnn_sdp(False)
    for name, dtype in [("F32", torch.float32), ("F16", torch.float16)]:
        model.to(dtype)
        rate(model, min(args.tokens, 16))
        median = statistics.median(rate(model, args.tokens) for _ in range(3))
        print(f"{name}: {median:.1f} tokens/s", flush=True)


if __name__ == "__main__":
    main()
