/** The engine's memory, for the length of one call. Any allocation may move it, so no view of it is kept. */
export class Heap {
  /** @param {import("./engine.js").Engine} engine */
  constructor(engine) {
    this.engine = engine;
    /** @type {number[]} */
    this.taken = [];
  }

  /** @param {number} bytes */
  take(bytes) {
    const address = bytes < 2 ** 31 ? this.engine._malloc(Math.max(bytes, 1)) : 0;
    if (address === 0) {
      throw new Error("out of memory");
    }
    this.taken.push(address);
    return address;
  }

  /** @param {ArrayBufferView} view */
  put(view) {
    const address = this.take(view.byteLength);
    this.engine.HEAPU8.set(new Uint8Array(view.buffer, view.byteOffset, view.byteLength), address);
    return address;
  }

  /**
   * A struct or an array whose fields are all pointers or integers.
   * @param {number[]} words
   */
  putWords(...words) {
    return this.put(Int32Array.from(words));
  }

  /** @param {string} text */
  putText(text) {
    return this.put(new TextEncoder().encode(`${text}\0`));
  }

  /** @param {Record<string, string | number>} options */
  putOptions(options) {
    return this.putWords(...Object.entries(options).map(([key, value]) => this.putText(`${key}=${value}`)), 0);
  }

  /**
   * @param {number} address
   * @param {number} count
   */
  words(address, count) {
    return new Int32Array(this.engine.HEAPU8.buffer, address, count).slice();
  }

  /**
   * @param {number} address
   * @param {number} count
   */
  floats(address, count) {
    return new Float32Array(this.engine.HEAPU8.buffer, address, count).slice();
  }

  release() {
    this.taken.forEach((address) => this.engine._free(address));
  }
}
