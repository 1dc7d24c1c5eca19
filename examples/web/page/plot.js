// Draws the picture and its axes.

const [WIDTH, HEIGHT] = [1920, 640];

export function draw(picture, rate, seconds) {
  const canvas = Object.assign(document.getElementById("picture"), { width: WIDTH, height: HEIGHT });
  const context = canvas.getContext("2d");
  // A few frames stay crisp, and many are blended rather than dropped.
  context.imageSmoothingEnabled = picture.width > WIDTH / 8;
  context.imageSmoothingQuality = "high";
  context.drawImage(picture, 0, 0, WIDTH, HEIGHT);

  const pitches = [0, 500, 1000, 2000, 4000, 8000, 16000, 32000].filter((hz) => hz <= rate / 2);
  const pitch = (hz) => (hz < 1000 ? `${hz} Hz` : `${hz / 1000} kHz`);
  label("pitches", pitches.map((hz) => [mel(hz) / mel(rate / 2), pitch(hz)]));
  const quarters = seconds > 0 ? [0, 0.25, 0.5, 0.75, 1] : [];
  label("times", quarters.map((part) => [part, time(part * seconds, seconds)]));
}

// Slaney's scale: linear up to 1 kHz, and logarithmic above.
function mel(hz) {
  return hz < 1000 ? hz * 0.015 : 15 + (27 * Math.log(hz / 1000)) / Math.log(6.4);
}

function time(at, whole) {
  if (whole < 1) return `${+(at * 1000).toPrecision(3)} ms`;
  if (whole < 120) return `${+at.toPrecision(3)} s`;
  return `${Math.floor(at / 60)}:${String(Math.floor(at % 60)).padStart(2, "0")}`;
}

// Each tick is its place along the axis, from 0 to 1, and its text.
function label(axis, ticks) {
  const labels = ticks.map(([at, text]) => {
    const span = Object.assign(document.createElement("span"), { textContent: text });
    span.style.setProperty("--at", `${100 * at}%`);
    return span;
  });
  document.getElementById(axis).replaceChildren(...labels);
}
