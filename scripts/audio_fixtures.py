"""Writes the audio tests' fixtures, so that the tests themselves need no Python.

Needs espeak-ng, and `pip install librosa`.
"""

import subprocess
from importlib.metadata import version
from pathlib import Path

import librosa
import numpy as np
import soundfile  # type: ignore[import-untyped]

ROOT = Path(__file__).resolve().parent.parent
SENTENCE = "Six shaders joined the queue."
EPS = 1e-10
# (n_fft, hop, n_mel): a power of two, mixed radices, and an odd length that takes the plain DFT.
SETTINGS = [(512, 160, 80), (400, 200, 40), (1280, 320, 128), (441, 441, 23)]


def write_speech(folder: Path) -> None:
    """A synthesised sentence, and librosa's log-mel spectrograms of it."""
    folder.mkdir(parents=True, exist_ok=True)
    speech = folder / "speech.wav"
    subprocess.run(["espeak-ng", "-s", "200", "-w", str(speech), SENTENCE], check=True)
    samples, rate = librosa.load(speech, sr=None, dtype=np.float64)
    for n_fft, hop, n_mel in SETTINGS:
        mel = librosa.feature.melspectrogram(
            y=samples, sr=rate, n_fft=n_fft, hop_length=hop, n_mels=n_mel, pad_mode="reflect"
        )
        path = folder / f"speech_{n_fft}_{hop}_{n_mel}.npy"
        np.save(path, np.ascontiguousarray(np.log(mel + EPS), dtype=np.float32))
        print(f"{path.name}: {mel.shape}, librosa {version('librosa')}")


def write_tones(folder: Path) -> None:
    """Two seconds of stereo in each compressed format. The channels average to 0.4 sin(440 Hz)."""
    folder.mkdir(parents=True, exist_ok=True)
    tone = np.sin(2 * np.pi * 440 * np.arange(16_000) / 8_000)
    for suffix in ["flac", "mp3", "ogg"]:
        soundfile.write(folder / f"tone.{suffix}", np.stack([0.6 * tone, 0.2 * tone], 1), 8_000)


if __name__ == "__main__":
    write_speech(ROOT / "tests" / "fixtures")
    write_tones(ROOT / "apps" / "cera-audio" / "tests" / "fixtures")
