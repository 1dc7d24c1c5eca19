"""PyTorch's side of `cargo xtask bench`, which starts it with a folder for the files of both.

Each line of input is a step of a job, in JSON. Each line of output is `{"done": ...}`,
`{"skipped": why}` or `{"failed": why}`, and the first says whether PyTorch and CUDA are there.
"""

from __future__ import annotations

import json
import os
import sys
import time
import traceback
import wave
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

try:
    import torch
    from torch import Tensor

    import bench_operations
    from bench_operations import Work
except ImportError as missing:
    print(json.dumps({"skipped": f"{sys.executable} has no PyTorch ({missing})"}))
    sys.exit()

Job = dict[str, Any]
Answer = dict[str, object]
DEVICE = "cuda"
# A mode that is this much slower than the other by a first timing is not sampled.
HOPELESS = 2.0

prepared: dict[str, Job] = {}


class Compiled(Exception):
    """Ends a call once its code exists."""


class Inductor:
    """`torch.compile`'s default backend, which can stop short of running what it has compiled.

    The first run picks among Triton's and cuDNN's variants by timing them. So it must wait until
    the other processes leave the GPU alone.
    """

    def __init__(self) -> None:
        self.runs = False

    def __call__(self, graph: Any, examples: list[Tensor]) -> Callable[..., object]:
        compiled = torch._dynamo.lookup_backend("inductor")(graph, examples)

        def run(*inputs: Tensor) -> object:
            if not self.runs:
                raise Compiled
            return compiled(*inputs)

        return run


inductor = Inductor()


def build(job: Job, inputs: list[Tensor], mode: str) -> Work:
    params = SimpleNamespace(**job["sizes"], **job["floats"])
    work: Work = getattr(bench_operations, job["operation"])(params, *inputs)
    if mode == "eager":
        return work
    return torch.compile(work, backend=inductor, fullgraph=True, dynamic=False)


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


def attempt(step: Callable[[], Answer]) -> Answer:
    try:
        return step()
    except Exception as error:  # noqa: BLE001 - any failure belongs in its row of the report.
        traceback.print_exc()
        return {"failed": f"{type(error).__name__}: {error}"}


def prepare(job: Job) -> Answer:
    """Compiles for inputs of the job's lengths. Dynamo finds that code again for the real ones."""
    prepared[job["id"]] = job
    if "compiled" in job["modes"]:
        inductor.runs = False
        with suppress(Compiled):
            build(job, [torch.empty(size, device=DEVICE) for size in job["lens"]], "compiled")()
    return {"done": None}


def check(work: Work, expected: Job) -> None:
    found = work().flatten()[expected["at"]].double().cpu()
    error = (found - torch.tensor(expected["values"], dtype=torch.float64)).abs().max().item()
    if not error <= expected["tolerance"]:
        raise ValueError(f"it is off by {error}, beyond {expected['tolerance']}")


def sample(work: Work, rough: float, effort: Job) -> list[float]:
    count = max(1, min(int(effort["sample_us"] / rough), effort["most_launches"]))
    replay = capture(work, count)
    warm = time.perf_counter() + effort["warm_up_ms"] / 1e3
    while time.perf_counter() < warm:
        device_micros(replay)
    return [device_micros(replay) / count for _ in range(effort["samples"])]


def measure(step: Job) -> Answer:
    """Checks a prepared job in each of its modes, and answers for each with samples of its time."""
    job, inputs, roughs = prepared[step["id"]], [], []
    for place in range(len(job["lens"])):
        data = bytearray((step["folder"] / f"{place}.f32").read_bytes())
        inputs.append(torch.frombuffer(data, dtype=torch.float32).to(DEVICE, copy=True))
    inductor.runs = True

    def in_mode(mode: str) -> Answer:
        work = build(job, inputs, mode)
        check(work, step["expected"])
        rough = device_micros(capture(work, 2)) / 2
        roughs.append(rough)
        # Only a long launch is timed well enough by two runs.
        if rough > max(HOPELESS * min(roughs), step["effort"]["sample_us"]):
            return {"done": [rough]}
        return {"done": sample(work, rough, step["effort"])}

    # Eager broadcasts can be slow enough to be worth skipping, so that mode comes last.
    return {"done": {mode: attempt(partial(in_mode, mode)) for mode in sorted(job["modes"])}}


def seed_whisper(step: Job) -> Answer:
    """Saves a seeded model, and loads the libraries, which takes long and needs no GPU."""
    try:
        import transformers

        import whisper_reference
    except ImportError as error:
        return {"skipped": str(error)}

    transformers.logging.disable_progress_bar()
    whisper_reference.seed_model(step["folder"])
    return {"done": None}


def whisper(job: Job) -> Answer:
    """Saves a clip and the seeded model's encoding of it, and returns its tokens and its times."""
    try:
        import numpy as np
        import transformers

        import whisper_reference as reference
    except ImportError as error:
        return {"skipped": f"it needs `transformers` ({error})"}

    folder = job["folder"]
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


STEPS = {step.__name__: step for step in (prepare, measure, seed_whisper, whisper)}


def main() -> None:
    # Whatever a library or a compiler prints must not come between the answers.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    def answer(value: Answer) -> None:
        print(json.dumps(value), file=answers, flush=True)

    if not torch.cuda.is_available():
        answer({"skipped": "PyTorch finds no CUDA device"})
        return
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    torch.set_grad_enabled(False)
    # The convolutions share their code, and each shape is a compilation of it.
    torch._dynamo.config.recompile_limit = 64
    # A CUDA context holds the device's clocks up, which must be so for both sides' first case.
    torch.zeros(1, device=DEVICE)
    cudnn, device = torch.backends.cudnn.version(), torch.cuda.get_device_name()
    answer({"done": f"PyTorch {torch.__version__} with cuDNN {cudnn} on {device}"})
    for step in map(json.loads, sys.stdin):
        outcome = attempt(partial(STEPS[step["step"]], {**step, "folder": Path(sys.argv[1])}))
        # The other processes need the memory.
        torch.cuda.empty_cache()
        answer(outcome)


if __name__ == "__main__":
    main()
