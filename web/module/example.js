// The example page: it runs the user's model on a photo or the camera. Names are only ever set as text.

import { load } from "./dusknet.js";

/** @param {string} id */
const part = (id) => /** @type {HTMLInputElement & HTMLCanvasElement} */ (document.getElementById(id));

const canvas = part("picture");
const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { willReadFrequently: true }));
const video = Object.assign(document.createElement("video"), { muted: true, playsInline: true });

/** @type {import("./dusknet.js").Model | undefined} */
let model;
/** @type {ImageBitmap | undefined} */
let photo;

/** @param {string} text */
function tell(text, hasFailed = false) {
  part("status").textContent = text;
  part("status").classList.toggle("failed", hasFailed);
}

/** @param {Promise<void>} work */
const reportFailure = (work) => work.catch((error) => tell(error.message, true));

/** @param {number} number Of a class. Neighbours get colours that are far apart. */
const colourOf = (number) => [0, 2, 4].map((turn) => Math.round(170 + 85 * Math.cos(2.4 * number + turn)));

/**
 * @param {ImageData} image
 * @param {Uint8Array} classes
 */
function tint(image, classes) {
  const colours = Array.from({ length: 256 }, (_, number) => colourOf(number));
  for (let i = 0; i < image.data.length; ++i) {
    image.data[i] = i % 4 === 3 ? 255 : (image.data[i] + colours[classes[i >> 2]][i % 4]) / 2;
  }
  pen.putImageData(image, 0, 0);
}

/** @param {import("./dusknet.js").Result} result */
function drawObject({ class: number, name, box = [], stripes = [], keypoints = [], corners }) {
  const [left, top, width, height] = box;
  const unit = Math.max(1, canvas.width / 400);
  pen.fillStyle = `rgba(${colourOf(number)}, 0.5)`;
  stripes.forEach(([y, begin, end]) => pen.fillRect(begin, y, end - begin, 1));
  pen.fillStyle = pen.strokeStyle = `rgb(${colourOf(number)})`;
  pen.lineWidth = unit;
  pen.font = `${10 * unit}px system-ui`;
  pen.stroke(new Path2D(corners ? `M${corners.join(" ")}z` : `M${left},${top}h${width}v${height}h${-width}z`));
  pen.fillText(name, left + 2 * unit, top + 10 * unit);
  for (const [x, y] of keypoints.filter(([, , score]) => score > 0.5)) {
    pen.fillRect(x - 2 * unit, y - 2 * unit, 4 * unit, 4 * unit);
  }
}

/**
 * @param {CanvasImageSource} source
 * @param {number} width
 * @param {number} height
 */
function show(source, width, height) {
  Object.assign(canvas, { width, height, hidden: false });
  pen.drawImage(source, 0, 0);
  if (!model) {
    tell("Now give it a model.");
    return;
  }
  const image = pen.getImageData(0, 0, width, height);
  const started = performance.now();
  const { results, classes } = model.predict(image);
  tell(`That took ${Math.round(performance.now() - started)} ms.`);
  if (classes) {
    tint(image, classes);
  }
  results.filter((result) => result.box).forEach(drawObject);
  const lines = results.map(({ name, probability }) => `${(100 * probability).toFixed(1)}% ${name}`);
  part("results").replaceChildren(...lines.map((textContent) => Object.assign(document.createElement("li"), { textContent })));
}

function stopCamera() {
  if (video.srcObject instanceof MediaStream) {
    video.srcObject.getTracks().forEach((track) => track.stop());
  }
  video.srcObject = null;
  part("camera").textContent = "Start the camera";
}

async function followCamera() {
  const stream = await navigator.mediaDevices.getUserMedia({ video: true });
  stopCamera();
  video.srcObject = stream;
  part("camera").textContent = "Stop the camera";
  try {
    await video.play();
    while (video.srcObject === stream) {
      show(video, video.videoWidth, video.videoHeight);
      await new Promise(requestAnimationFrame);
    }
  } catch (error) {
    stopCamera();
    throw error;
  }
}

/** @param {FileList | null} files */
async function take(files) {
  for (const file of Array.from(files || [])) {
    if (file.type.startsWith("image/")) {
      stopCamera();
      photo = await createImageBitmap(file);
    } else {
      tell(`Opening ${file.name}...`);
      const opened = await load(file);
      if (model) {
        model.free();
      }
      model = opened;
      tell("Now give it a photo, or start the camera.");
    }
  }
  if (photo && !video.srcObject) {
    show(photo, photo.width, photo.height);
  }
}

tell("");
part("files").onchange = () => reportFailure(take(part("files").files));
part("camera").onclick = () => (video.srcObject ? stopCamera() : reportFailure(followCamera()));
document.body.addEventListener("dragover", (event) => event.preventDefault());
document.body.addEventListener("drop", (event) => {
  event.preventDefault();
  reportFailure(take(event.dataTransfer && event.dataTransfer.files));
});
