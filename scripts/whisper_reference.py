"""Compares our Whisper with that of `transformers` in f64: greedy tokens and encoder output.

The distance from its fp32 run is printed and not judged, as that run has rounding of its own.

Needs `pip install torch transformers`, espeak-ng and sox, and the example that runs our side:

    cargo build -p cera-audio --example whisper_stages
    python scripts/whisper_reference.py target/debug/examples/whisper_stages

With `--model seeded` it makes up both a model of whisper-tiny's size and a clip, so it needs no
download, no espeak-ng and no sox.
"""

import argparse
import copy
import json
import statistics
import subprocess
import sys
import tempfile
import time
import wave
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import snapshot_download
from transformers import (
    GenerationConfig,
    WhisperConfig,
    WhisperFeatureExtractor,
    WhisperForConditionalGeneration,
)

RATE = 16_000
TOLERANCE = 1e-3
FILES = ["config.json", "generation_config.json", "tokenizer.json", "model.safetensors"]
# (voice, sentence)
SENTENCES = [
    ("en-us", "The weather will be cold and clear tomorrow morning."),
    ("en-us", "Please open the window before you leave the room."),
    ("en-gb", "She bought three books and a map of the city."),
    ("en-us+f3", "Our train arrives at half past seven."),
    ("en-us", "Yes."),
    ("en-gb", "First we measure the time. Then we change one thing, and we measure it again."),
    ("de", "Guten Morgen, wie geht es Ihnen heute?"),
    ("es", "Buenos días, hoy vamos a la playa con los niños."),
    ("fr", "Bonjour, je voudrais un café, s'il vous plaît."),
    ("it", "Questa sera andiamo al cinema con gli amici."),
]


def speak(folder: Path, count: int) -> list[Path]:
    """Synthesised sentences at 16 kHz, so that both sides see the same samples."""
    clips = []
    for index, (voice, sentence) in enumerate(SENTENCES[:count]):
        spoken, clip = folder / "spoken.wav", folder / f"{index}.wav"
        subprocess.run(["espeak-ng", "-v", voice, "-s", "150", "-w", spoken, sentence], check=True)
        subprocess.run(["sox", "-R", "-G", spoken, "-r", str(RATE), clip], check=True)
        clips.append(clip)
    return clips


def chirp(folder: Path) -> list[Path]:
    """Twenty seconds of a rising tone in noise."""
    seconds = np.arange(20 * RATE) / RATE
    noise = np.random.default_rng(0).standard_normal(len(seconds))
    samples = 0.3 * np.sin(600 * seconds**2) + 0.02 * noise
    clip = folder / "chirp.wav"
    with wave.open(str(clip), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((samples * 32767).astype("<i2").tobytes())
    return [clip]


def seed_model(folder: Path) -> Path:
    """Saves whisper-tiny's architecture with random weights."""
    torch.manual_seed(0)
    end, start, no_timestamps = 50257, 50258, 50363
    model = WhisperForConditionalGeneration(WhisperConfig(decoder_start_token_id=start))
    with torch.no_grad():
        for name, values in model.named_parameters():
            # The usual small weights and zero biases would repeat one token for ever.
            if values.dim() == 1:
                values.normal_(1.0 if name.endswith("norm.weight") else 0.0, 0.1)
            else:
                values.normal_(0.0, 1.0 if "positions" in name else values[0].numel() ** -0.5)
    model.save_pretrained(folder)
    generation = {
        "decoder_start_token_id": start,
        "eos_token_id": end,
        "pad_token_id": end,
        "is_multilingual": True,
        "lang_to_id": {"<|en|>": 50259, "<|zh|>": 50260, "<|de|>": 50261},
        "task_to_id": {"transcribe": 50359},
        "no_timestamps_token_id": no_timestamps,
        "max_length": 448,
        "begin_suppress_tokens": [220, end],
        "suppress_tokens": list(range(start, model.config.vocab_size)),
    }
    (folder / "generation_config.json").write_text(json.dumps(generation))
    (folder / "tokenizer.json").write_text(json.dumps({"model": {"vocab": {}}}))
    return folder


def median_micros(work: Callable[[], object], repeat: int) -> float:
    """The wall-clock time of `work`, until the device has done it."""
    times = []
    for _ in range(repeat):
        start = time.perf_counter()
        work()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6


def compare(model: Any, exact: Any, clip: Path, ours: dict[str, Any], repeat: int) -> bool:
    """Prints how one clip compares, and says whether it agrees with the f64 model `exact`."""
    with wave.open(str(clip)) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), "<i2") / np.float32(32768)
    extractor: Any = WhisperFeatureExtractor(feature_size=model.config.num_mel_bins)
    features = extractor(samples, sampling_rate=RATE, return_tensors="pt").input_features
    features = features.to(model.device)
    roles = model.generation_config

    def encode(by: Any) -> Any:
        return by.model.encoder(features.to(by.dtype)).last_hidden_state.cpu().numpy().ravel()

    def generate(by: Any) -> list[int]:
        task = "transcribe" if roles.is_multilingual else None
        inputs = features.to(by.dtype)
        result = by.generate(inputs, task=task, do_sample=False, return_dict_in_generate=True)
        return list(result.sequences[0].tolist())

    encoded = np.fromfile(clip.with_suffix(".f32"), "<f4")
    single, double = encode(model), encode(exact)
    error = np.abs(encoded - double).max()
    sequence = generate(exact)
    prompt = sequence.index(roles.no_timestamps_token_id) + 1
    tokens = [token for token in sequence[prompt:] if token != roles.eos_token_id]
    same = tokens == ours["tokens"]
    if roles.is_multilingual:
        same &= sequence[1] == roles.lang_to_id[f"<|{ours['language']}|>"]
    verdict = "equal" if same else f"DIFFER: {ours['tokens']} from {sequence}"
    print(
        f"{clip.name} ({ours['language']}): {len(tokens)} tokens {verdict}; "
        f"encoder {error:.2e} from f64, {np.abs(encoded - single).max():.2e} from fp32, "
        f"which is {np.abs(single - double).max():.2e} from f64"
    )

    if repeat > 1:
        encoder = median_micros(lambda: model.model.encoder(features), repeat)
        decoder = median_micros(lambda: generate(model), min(repeat, 3)) - encoder
        steps, micros = len(sequence) - 1, ours["micros"]
        print(f"  our stages, µs: {micros}")
        print(f"  our peak of GPU memory: {ours['peak_bytes']} bytes")
        print(f"  encoder, µs: ours {micros['encoder']}, theirs {encoder:.0f}")
        print(f"  a token, µs: ours {micros['decoder'] / steps:.0f}, theirs {decoder / steps:.0f}")
    return bool(same and error <= TOLERANCE)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the built example `whisper_stages`")
    parser.add_argument("--model", default="openai/whisper-tiny", help="an id, or `seeded`")
    parser.add_argument("--clips", type=int, default=len(SENTENCES), help="how many to speak")
    parser.add_argument("--repeat", type=int, default=1, help="above 1, also compare times")
    args = parser.parse_args()
    torch.backends.cudnn.allow_tf32 = False
    torch.set_grad_enabled(False)

    with tempfile.TemporaryDirectory() as scratch:
        if args.model == "seeded":
            folder, clips = seed_model(Path(scratch)), chirp(Path(scratch))
        else:
            folder = Path(snapshot_download(args.model, allow_patterns=FILES))
            clips = speak(Path(scratch), args.clips)
        command = [args.binary, folder, *clips, "--repeat", str(args.repeat)]
        lines = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()

        model: Any = WhisperForConditionalGeneration.from_pretrained(folder, dtype=torch.float32)
        model.generation_config = GenerationConfig.from_pretrained(folder)
        model.to("cuda" if torch.cuda.is_available() else "cpu")
        exact = copy.deepcopy(model).double()
        pairs = zip(clips, map(json.loads, lines), strict=True)
        agreed = [compare(model, exact, clip, ours, args.repeat) for clip, ours in pairs]
    print(f"{sum(agreed)} of {len(agreed)} agree")
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())
