"""Uses the example page as a person would, and compares its numbers with cera-audio's."""

import base64
import io
import os
import subprocess
import wave
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, chromium
from numpy.typing import NDArray
from selenium.webdriver import Chrome
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

Floats = NDArray[np.floating]
FIXTURES = ROOT / "apps/cera-audio/tests/fixtures"
# Rounding in the FFT swamps what lies further below the loudest value than the picture's 80 dB.
RANGE = 8 * np.log(10)

SAVED = """
    const reader = new FileReader();
    reader.readAsDataURL(await (await fetch(document.getElementById("npy").href)).blob());
    await new Promise((loaded) => (reader.onload = loaded));
    return reader.result.split(",")[1];
"""

# The brightness at the middle of each band, from the lowest, in the canvas's middle column.
COLUMN = """
    const canvas = document.getElementById("picture");
    const { data } = canvas.getContext("2d").getImageData(canvas.width / 2, 0, 1, canvas.height);
    return Array.from({ length: 80 }, (_, band) => {
        const at = 4 * Math.floor(canvas.height * (1 - (band + 0.5) / 80));
        return data[at + 3] === 255 ? data[at] + data[at + 1] + data[at + 2] : -1;
    });
"""


def write(path: Path, samples: Floats, rate: int = 16_000) -> Path:
    with wave.open(str(path), "wb") as file:
        file.setparams((1 if samples.ndim == 1 else samples.shape[1], 2, rate, 0, "NONE", ""))
        file.writeframes((samples * 32767).astype("<i2").tobytes())
    return path


def tone(hertz: float, count: int, rate: int = 16_000) -> Floats:
    noise = np.random.default_rng(0).normal(0, 0.01, count)
    return 0.5 * np.sin(2 * np.pi * hertz * np.arange(count) / rate) + noise


def native(clip: Path, folder: Path) -> Floats:
    program = os.environ.get("CERA_AUDIO", ROOT / "target/debug/cera-audio")
    command: list[str | Path] = [program, "mel", clip, "--npy", folder / "native.npy"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return np.load(folder / "native.npy")


def text(page: Chrome, name: str) -> str:
    return page.find_element(By.ID, name).text


def settled(page: Chrome) -> str | None:
    status = page.find_element(By.ID, "status")
    WebDriverWait(page, 240, 0.05).until(
        lambda _: status.get_attribute("data-state") not in ("starting", "working")
    )
    return status.get_attribute("data-state")


def pick(page: Chrome, *clips: Path) -> str | None:
    for clip in clips:
        page.find_element(By.ID, "file").send_keys(str(clip))
    return settled(page)


def assert_native(page: Chrome, clip: Path, folder: Path) -> Floats:
    """Checks that the page shows `clip`, and returns its values."""
    assert settled(page) == "done", text(page, "status")
    assert text(page, "name") == clip.name
    values = np.load(io.BytesIO(base64.b64decode(page.execute_script(SAVED))))
    expected = native(clip, folder)
    assert values.shape == expected.shape
    floor = expected.max() - RANGE
    error = np.abs(np.maximum(values, floor) - np.maximum(expected, floor)).max()
    print(f"{clip.name}: {error:.1e} from native")
    assert error < 2e-3
    assert page.find_element(By.ID, "picture").is_displayed()
    assert min(page.execute_script(COLUMN)) >= 0
    return values


# One page for all tests, so that it compiles its kernels once.
@pytest.fixture(scope="module")
def page(browser: Chrome, mel_page: str) -> Chrome:
    browser.get(mel_page)
    assert settled(browser) == "ready", text(browser, "status")
    return browser


def test_each_pick_draws_its_own_tone(page: Chrome, tmp_path: Path) -> None:
    for hertz in (440, 3000):
        clip = write(tmp_path / "tone.wav", tone(hertz, 32_000))
        pick(page, clip)
        values, column = assert_native(page, clip, tmp_path), page.execute_script(COLUMN)
        assert np.argmax(column) == np.argmax(values[:, 100])
        assert max(column) > 1.5 * np.median(column)


@pytest.mark.parametrize("name", ["tone.flac", "tone.mp3", "tone.ogg"])
def test_compressed_formats(page: Chrome, tmp_path: Path, name: str) -> None:
    pick(page, FIXTURES / name)
    assert_native(page, FIXTURES / name, tmp_path)


# The last takes two blocks on the GPU.
@pytest.mark.parametrize("count", [0, 1, 100, 170_000])
def test_any_length(page: Chrome, tmp_path: Path, count: int) -> None:
    clip = write(tmp_path / f"{count}.wav", tone(440, count))
    pick(page, clip)
    assert_native(page, clip, tmp_path)


def test_stereo(page: Chrome, tmp_path: Path) -> None:
    channels = np.stack([tone(hertz, 48_000, 48_000) for hertz in (300, 9000)], axis=1)
    clip = write(tmp_path / "stereo.wav", channels, 48_000)
    pick(page, clip)
    assert_native(page, clip, tmp_path)


def test_silence_is_dark_and_named(page: Chrome, tmp_path: Path) -> None:
    clip = write(tmp_path / "silence.wav", np.zeros(8000))
    pick(page, clip)
    assert_native(page, clip, tmp_path)
    assert "silent" in text(page, "status")
    assert max(page.execute_script(COLUMN)) < 40


def test_a_second_pick_cancels_the_first(page: Chrome, tmp_path: Path) -> None:
    slow = write(tmp_path / "slow.wav", tone(440, 160_000))
    quick = write(tmp_path / "quick.wav", tone(3000, 8000))
    pick(page, slow, quick)
    assert_native(page, quick, tmp_path)


def test_a_bad_file_is_named_as_text(page: Chrome, tmp_path: Path) -> None:
    good = write(tmp_path / "<b>é & 'x'.wav", tone(440, 8000))
    bad = tmp_path / "<b>notes.wav"
    bad.write_text("These are not samples.\n" * 100)
    assert pick(page, good) == "done"
    assert pick(page, bad) == "failed"
    assert text(page, "status") == f"{bad.name}: not a WAV, FLAC, MP3 or Ogg Vorbis file"
    assert not page.find_element(By.ID, "result").is_displayed()
    assert not page.find_elements(By.TAG_NAME, "b")
    pick(page, good)
    assert_native(page, good, tmp_path)


def test_missing_webgpu_is_explained(mel_page: str) -> None:
    with chromium("--disable-gpu", "--disable-features=WebGPUService") as page:
        page.get(mel_page)
        assert settled(page) == "failed"
        assert text(page, "status").startswith("WebGPU is not available")
        assert not page.find_element(By.ID, "file").is_enabled()
