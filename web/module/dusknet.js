// Runs a Dusknet model file in a browser or in Node.js.

import start from "./engine.js";
import { Heap } from "./heap.js";

/**
 * Grey, RGB or RGBA bytes, row by row from the top. A canvas's ImageData is one.
 * @typedef {{data: Uint8Array | Uint8ClampedArray, width: number, height: number}} Pixels
 */

/** @typedef {{channels: number, height: number, width: number}} Shape */

/**
 * A class that was found. All places are in the image's pixels.
 * @typedef {object} Result
 * @property {number} class
 * @property {string} name
 * @property {number} probability For a segmenter, the class's share of the pixels.
 * @property {number[]} [box] The left, top, width and height of an object.
 * @property {number[][]} [stripes] Its mask, as rows of y, the first x, and the x after the last.
 * @property {number[][]} [keypoints] The x, y and score of each.
 * @property {number[][]} [corners] The x and y of each corner of its turned box.
 */

/**
 * @typedef {object} Prediction
 * @property {Result[]} results The likeliest is first.
 * @property {Uint8Array} [classes] From a segmenter, the class of each pixel.
 */

// The sizes of dusknet_result and dusknet_figure.
const RESULT_BYTES = 28;
const FIGURE_BYTES = 28;

/** @type {Promise<import("./engine.js").Engine> | undefined} */
let starting;

/**
 * Gives `work` a heap, and a function that throws the cause of any status but DUSKNET_OK.
 * @template T
 * @param {import("./engine.js").Engine} engine
 * @param {(heap: Heap, check: (status: number) => void) => T} work
 */
function withHeap(engine, work) {
  const heap = new Heap(engine);
  try {
    return work(heap, (status) => {
      if (status !== 0) {
        throw new Error(engine.UTF8ToString(engine._dusknet_error()));
      }
    });
  } finally {
    heap.release();
  }
}

/**
 * Makes a dusknet_source.
 * @param {Heap} heap
 * @param {Pixels} image
 */
function putImage(heap, { data, width, height }) {
  if (!(data instanceof Uint8Array || data instanceof Uint8ClampedArray)) {
    throw new TypeError("an image needs its bytes as `data`, with `width` and `height`, as in an ImageData");
  }
  const channels = data.length / (width * height);
  if (![width, height, channels].every((size) => Number.isInteger(size) && size > 0 && size < 2 ** 16)) {
    throw new RangeError(`${data.length} bytes are no image of ${width}x${height} pixels`);
  }
  return heap.putWords(0, 0, 0, heap.put(data), width, height, channels, 0);
}

/**
 * Reads a dusknet_figure.
 * @param {Heap} heap
 * @param {number} address
 */
function figureAt(heap, address) {
  const [stripes, stripeCount, keypoints, keypointCount, corners] = heap.words(address, 5);
  /** @param {Int32Array | Float32Array} all */
  const inThrees = (all) => Array.from({ length: all.length / 3 }, (_, i) => [...all.subarray(3 * i, 3 * i + 3)]);
  if (stripes !== 0) {
    return { stripes: inThrees(heap.words(stripes, 3 * stripeCount)) };
  }
  if (keypoints !== 0) {
    return { keypoints: inThrees(heap.floats(keypoints, 3 * keypointCount)) };
  }
  return { corners: inThrees(heap.floats(corners, 12)).map(([x, y]) => [x, y]) };
}

/** @param {Shape} shape */
const sizeOf = ({ channels, height, width }) => channels * height * width;

/** What load() gives. It holds its memory until free() is called. */
export class Model {
  /**
   * @param {import("./engine.js").Engine} engine
   * @param {number} network
   */
  constructor(engine, network) {
    /** @private */
    this.engine = engine;
    /** @private */
    this.network = network;

    /** @param {(place: number, network: number) => void} describe */
    const shapeBy = (describe) =>
      withHeap(engine, (heap) => {
        const place = heap.take(12);
        describe(place, network);
        const [channels, height, width] = heap.words(place, 3);
        return { channels, height, width };
      });
    /** @type {Shape} */
    this.inputShape = shapeBy(engine._dusknet_input_shape);
    /** @type {Shape} */
    this.outputShape = shapeBy(engine._dusknet_output_shape);
    this.names = Array.from({ length: engine._dusknet_class_count(network) }, (_, i) =>
      engine.UTF8ToString(engine._dusknet_class_name(network, i))
    );
    this.isDetector = engine._dusknet_is_detector(network) !== 0;

    /** What is doubtful in the model, such as a key that has no effect. */
    this.warnings = engine.UTF8ToString(engine._dusknet_warnings(network)).split("\n").filter(Boolean);
  }

  /**
   * Classifies, detects or segments, as suits the model. The image may have any size.
   * @param {Pixels} image
   * @param {{top?: number, threshold?: number, overlap?: number}} options As `--top`, `--thresh` and `--nms`.
   * @returns {Prediction}
   */
  predict(image, { top = 0, threshold = -1, overlap = 0.45, ...unknown } = {}) {
    for (const name of Object.keys(unknown)) {
      throw new TypeError(`there is no option ${name}; the choices are top, threshold and overlap`);
    }
    const { engine } = this;
    const network = this.handle();
    return withHeap(engine, (heap, check) => {
      const place = heap.take(12);
      check(engine._dusknet_predict(network, putImage(heap, image), 1, top, threshold, overlap, place));
      const [items, count] = heap.words(place, 2);
      check(engine._dusknet_result_figures(network, 0, place));
      const [figures] = heap.words(place, 1);
      const results = Array.from({ length: count }, (_, i) => {
        const [number] = heap.words(items + i * RESULT_BYTES, 1);
        const [, , probability, ...box] = heap.floats(items + i * RESULT_BYTES, 7);
        const figure = figures !== 0 && figureAt(heap, figures + i * FIGURE_BYTES);
        return { class: number, name: this.names[number], probability, ...(this.isDetector && { box }), ...figure };
      });
      check(engine._dusknet_result_mask(network, 0, place));
      const [classes, width, height] = heap.words(place, 3);
      return classes === 0 ? { results } : { results, classes: engine.HEAPU8.slice(classes, classes + width * height) };
    });
  }

  /**
   * The features that a classifier or a backbone sees in an image.
   * @param {Pixels} image
   * @returns {Float32Array}
   */
  embed(image) {
    const network = this.handle();
    return withHeap(this.engine, (heap, check) => {
      const place = heap.take(4);
      check(this.engine._dusknet_embed(network, 0, 0, 0, place));
      const [size] = heap.words(place, 1);
      const features = heap.take(4 * size);
      check(this.engine._dusknet_embed(network, putImage(heap, image), 1, features, place));
      return heap.floats(features, size);
    });
  }

  /**
   * Takes inputs to the last layer's outputs. Both are laid out [sample][channel][y][x].
   * @param {Float32Array | number[]} inputs
   * @returns {Float32Array}
   */
  run(inputs) {
    const network = this.handle();
    const samples = inputs.length / sizeOf(this.inputShape);
    if (!Number.isInteger(samples) || samples < 1) {
      throw new RangeError(`a sample has ${sizeOf(this.inputShape)} numbers, but ${inputs.length} were given`);
    }
    return withHeap(this.engine, (heap, check) => {
      const size = samples * sizeOf(this.outputShape);
      const outputs = heap.take(4 * size);
      check(this.engine._dusknet_run(network, heap.put(Float32Array.from(inputs)), samples, outputs));
      return heap.floats(outputs, size);
    });
  }

  /**
   * Continues a text, with a model of the next byte.
   * @param {string} prompt
   * @param {{length?: number, temperature?: number, top?: number, seed?: number}} options
   * @returns {string}
   */
  generate(prompt = "", options = {}) {
    const network = this.handle();
    return withHeap(this.engine, (heap, check) => {
      const report = heap.take(4);
      const job = heap.putWords(heap.putOptions(options), 0, 0, report);
      check(this.engine._dusknet_generate(network, heap.putText(prompt), job));
      return JSON.parse(this.engine.UTF8ToString(heap.words(report, 1)[0])).text;
    });
  }

  free() {
    this.engine._dusknet_free(this.network);
    this.network = 0;
  }

  /** @private */
  handle() {
    if (this.network === 0) {
      throw new Error("the model has been freed");
    }
    return this.network;
  }
}

/** @param {string | URL} address */
async function download(address) {
  const response = await fetch(String(address)).catch((error) => {
    throw new Error(`cannot download ${address}: ${error.message}. For a file on disk, give its bytes`);
  });
  if (!response.ok) {
    throw new Error(`cannot download ${address}: the server answered with status ${response.status}`);
  }
  return response.arrayBuffer();
}

/**
 * Opens a `.safetensors` model.
 * @param {ArrayBuffer | Uint8Array | Blob | string | URL} file Its bytes, or where to fetch it.
 * @param {Record<string, string | number>} options Keys of its `[net]` section to override, such as `width`.
 * @returns {Promise<Model>}
 */
export async function load(file, options = {}) {
  starting = starting || start();
  const isAddress = typeof file === "string" || file instanceof URL;
  const [engine, contents] = await Promise.all([
    starting,
    isAddress ? download(file) : file instanceof Blob ? file.arrayBuffer() : file,
  ]);
  const bytes = contents instanceof ArrayBuffer ? new Uint8Array(contents) : contents;
  if (!ArrayBuffer.isView(bytes)) {
    throw new TypeError("a model is given as bytes, a Blob or a URL");
  }
  return withHeap(engine, (heap, check) => {
    const place = heap.take(4);
    check(engine._dusknet_open_memory(heap.put(bytes), bytes.byteLength, heap.putOptions(options), place));
    return new Model(engine, heap.words(place, 1)[0]);
  });
}
