// Analyses one file after another, away from the page's own thread.

import init, { Analyser } from "./cera_mel_page.js";

let analyser;

onmessage = async ({ data: file }) => {
  let position = 0;
  const read = (count) =>
    new FileReaderSync().readAsArrayBuffer(file.slice(position, (position += count)));
  try {
    analyser ??= await init().then(Analyser.open);
    const analysis = await analyser.analyse(file.name, read);
    const { rate, seconds, cut, silent, bands, frames, png, npy } = analysis;
    analysis.free();
    postMessage({ rate, seconds, cut, silent, bands, frames, png, npy }, [png.buffer, npy.buffer]);
  } catch (error) {
    postMessage({ error: error.message });
  }
};
