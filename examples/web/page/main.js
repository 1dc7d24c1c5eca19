// Takes a file, has a worker analyse it, and shows the result.

import { draw } from "./plot.js";

const element = (id) => document.getElementById(id);
let worker, latest;

function say(state, text) {
  element("status").dataset.state = state;
  element("status").textContent = text;
}

function start(file) {
  // A new worker cancels unfinished work, and has a new GPU in case the last one failed.
  if (element("status").dataset.state !== "done") {
    worker?.terminate();
    worker = new Worker("worker.js", { type: "module" });
  }
  latest = file;
  const fail = (reason) => file === latest && say("failed", reason);
  element("result").hidden = true;
  say("working", `Working on ${file.name}…`);
  worker.onerror = (event) => fail(`${file.name}: ${event.message ?? "the page's code did not load"}`);
  worker.onmessage = async ({ data }) => {
    if (data.error !== undefined) return fail(data.error);
    try {
      const picture = await createImageBitmap(new Blob([data.png]));
      if (file === latest) show(file, data, picture);
    } catch (error) {
      fail(`${file.name}: ${error.message}`);
    }
  };
  worker.postMessage(file);
}

function show(file, analysis, picture) {
  const { rate, seconds, cut, silent, bands, frames } = analysis;
  element("name").textContent = file.name;
  element("facts").textContent =
    `${seconds.toFixed(2)} s · ${rate / 1000} kHz · ${bands} bands × ${frames.toLocaleString("en")} ` +
    (frames === 1 ? "frame" : "frames");
  for (const kind of ["png", "npy"]) {
    URL.revokeObjectURL(element(kind).href);
    element(kind).href = URL.createObjectURL(new Blob([analysis[kind]]));
  }
  draw(picture, rate, seconds);
  element("result").hidden = false;
  if (cut) say("done", `The file is long: these are its first ${Math.floor(seconds / 60)} minutes.`);
  else say("done", silent ? "The file is silent." : "Done.");
}

element("file").onchange = ({ target }) => {
  if (target.files.length > 0) start(target.files[0]);
  // Otherwise picking the same file again would not count as a change.
  target.value = "";
};

if (await navigator.gpu?.requestAdapter().catch(() => null)) {
  element("file").disabled = false;
  say("ready", "WAV, FLAC, MP3 or Ogg Vorbis.");
} else if (!isSecureContext) {
  say("failed", "WebGPU is not available: browsers offer it only to pages from HTTPS or localhost.");
} else {
  say("failed", "WebGPU is not available. Turn it on in this browser's settings, or try another browser.");
}
