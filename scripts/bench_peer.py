"""PyTorch's side of `cargo xtask bench`, which starts it.

Each line of input is a job in JSON. Each line of output is `{"done": ...}` or `{"skipped": why}`,
and the first says whether PyTorch and CUDA are there. A wrong result ends the script.
"""

from __future__ import annotations

import json
import struct
import sys
import time
import wave
from collections.abc import Callable
from pathlib import Path
from typing import Any

try:
    import torch
    from torch import Tensor
    from torch.nn import functional
except ImportError as missing:
    print(json.dumps({"skipped": f"{sys.executable} has no PyTorch ({missing})"}))
    sys.exit()

Work = Callable[[], Tensor]
WARM_UP = 3


def as_float(word: int) -> float:
    return float(struct.unpack("<f", struct.pack("<I", word))[0])


# Each operation takes the core kernel's params, as words, and its inputs, flat.


def conv(words: list[int], x: Tensor, weight: Tensor, bias: Tensor) -> Work:
    in_ch, out_ch, h, w, kh, kw, stride_h, stride_w, pad_h, pad_w, _, _, groups = words[:13]
    x, weight = x.view(1, in_ch, h, w), weight.view(out_ch, -1, kh, kw)
    if h == kh == 1:
        x, weight = x[:, :, 0], weight[:, :, 0]
        return lambda: functional.conv1d(x, weight, bias, stride_w, pad_w, 1, groups)
    stride, padding = (stride_h, stride_w), (pad_h, pad_w)
    return lambda: functional.conv2d(x, weight, bias, stride, padding, 1, groups)


def mel(words: list[int], power: Tensor, filters: Tensor) -> Work:
    n_mel, n_frames, _, eps = words
    power, filters = power.view(n_frames, -1), filters.view(n_mel, -1)
    return lambda: (filters @ power.T).add_(as_float(eps)).log_()


def layernorm(words: list[int], x: Tensor, weight: Tensor, bias: Tensor) -> Work:
    n, eps = words[:2]
    return lambda: functional.layer_norm(x.view(-1, n), [n], weight, bias, as_float(eps))


def overlap_add(words: list[int], frames: Tensor, window: Tensor) -> Work:
    """Shifted multiply-adds, with the division folded into the window beforehand."""
    n_frames, n_fft, hop = words[:3]
    depth = n_fft // hop
    frames, window = frames.view(n_frames, depth, hop), window.view(depth, hop)
    energy = window.square().cumsum(0)
    weights, opening = window / energy[-1], (energy[-1] / energy)[:n_frames]

    def work() -> Tensor:
        out = frames[:, 0] * weights[0]
        for age in range(1, depth):
            out[age:].addcmul_(frames[:-age, age], weights[age])
        out[:depth].mul_(opening)
        return out

    return work


def argmax(_: list[int], x: Tensor) -> Work:
    return x.argmax


def linear(words: list[int], x: Tensor, weight: Tensor, bias: Tensor) -> Work:
    x, weight = x.view(-1, words[1]), weight.view(-1, words[1])
    return lambda: functional.linear(x, weight, bias)


def matmul_f16(words: list[int], a: Tensor, b: Tensor, _: Tensor) -> Work:
    a, b = a.view(-1, words[1]).half(), b.view(-1, words[1]).half()
    return lambda: a @ b.T


OPERATIONS: dict[str, Callable[..., Work]] = {
    make.__name__: make for make in (conv, mel, layernorm, overlap_add, argmax, linear, matmul_f16)
}


def capture(work: Work, count: int) -> Callable[[], None]:
    """A CUDA graph of `count` launches."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(count):
            work()
    return graph.replay


def device_micros(replay: Callable[[], None]) -> float:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    # The first replay keeps the device busy while the host queues the one that is timed.
    replay()
    start.record()
    replay()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) * 1e3


def wall_micros(work: Callable[[], object], samples: int) -> list[float]:
    times = []
    for _ in range(1 + samples):
        start = time.perf_counter()
        work()
        torch.cuda.synchronize()
        times.append((time.perf_counter() - start) * 1e6)
    return times[1:]


def kernel(job: dict[str, Any]) -> dict[str, object]:
    """Checks one operation, and returns samples of its time."""
    files = (bytearray(Path(path).read_bytes()) for path in job["inputs"])
    inputs = [torch.frombuffer(data, dtype=torch.float32).cuda() for data in files]
    work = OPERATIONS[job["operation"]](job["words"], *inputs)
    expected, effort = job["expected"], job["effort"]
    found = work().flatten()[expected["at"]].double().cpu()
    error = (found - torch.tensor(expected["values"], dtype=torch.float64)).abs().max().item()
    if not error <= expected["tolerance"]:
        sys.exit(f"PyTorch's {job['operation']} is off by {error}, beyond {expected['tolerance']}")

    rough = device_micros(capture(work, 2)) / 2
    count = max(1, min(int(effort["sample_us"] / rough), effort["most_launches"]))
    replay = capture(work, count)
    times = [device_micros(replay) / count for _ in range(WARM_UP + effort["samples"])]
    return {"done": times[WARM_UP:]}


def whisper(job: dict[str, Any]) -> dict[str, object]:
    """Saves a seeded model, a clip and its encoding, and returns its tokens and its times."""
    try:
        import numpy as np
        import transformers

        import whisper_reference as reference
    except ImportError as error:
        return {"skipped": f"it needs `transformers` ({error})"}

    transformers.logging.disable_progress_bar()
    folder = Path(job["folder"])
    reference.seed_model(folder)
    [clip] = reference.chirp(folder)
    model: Any = transformers.WhisperForConditionalGeneration.from_pretrained(folder)
    model.float().cuda()
    roles = model.generation_config = transformers.GenerationConfig.from_pretrained(folder)
    with wave.open(str(clip)) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), "<i2") / np.float32(32768)
    extractor: Any = transformers.WhisperFeatureExtractor()
    features = extractor(samples, sampling_rate=reference.RATE, return_tensors="pt")
    features = features.input_features.cuda()
    encoded = model.model.encoder(features)
    encoded.last_hidden_state.cpu().numpy().tofile(folder / "encoded.f32")

    def generate() -> list[int]:
        options = {"task": "transcribe", "do_sample": False, "return_dict_in_generate": True}
        return list(model.generate(encoder_outputs=encoded, **options).sequences[0].tolist())

    sequence = generate()
    text = sequence[sequence.index(roles.no_timestamps_token_id) + 1 :]
    encoder = capture(lambda: model.model.encoder(features).last_hidden_state, 1)
    result = {
        "clip": str(clip),
        "tokens": [token for token in text if token != roles.eos_token_id],
        "steps": len(sequence) - 1,
        "weight_bytes": sum(4 * values.numel() for values in model.parameters()),
        "encoder_us": wall_micros(encoder, job["samples"]),
        "encoder_gpu_us": [device_micros(encoder) for _ in range(job["samples"])],
        "decoder_us": wall_micros(generate, 3),
    }
    return {"done": result}


def main() -> None:
    # Whatever a library prints must not come between the answers.
    answers, sys.stdout = sys.stdout, sys.stderr

    def answer(value: dict[str, object]) -> None:
        print(json.dumps(value), file=answers, flush=True)

    if not torch.cuda.is_available():
        answer({"skipped": "PyTorch finds no CUDA device"})
        return
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    torch.set_grad_enabled(False)
    # A CUDA context holds the device's clocks up, which must be so for both sides' first case.
    torch.zeros(1).cuda()
    cudnn, device = torch.backends.cudnn.version(), torch.cuda.get_device_name()
    answer({"done": f"PyTorch {torch.__version__} with cuDNN {cudnn} on {device}"})
    for job in map(json.loads, sys.stdin):
        answer(whisper(job) if job["operation"] == "whisper" else kernel(job))


if __name__ == "__main__":
    main()
