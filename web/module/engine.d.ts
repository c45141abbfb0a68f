// What Emscripten makes of the runtime. Its calls are those of dusknet.h, with addresses for pointers.

export type Engine = {
  HEAPU8: Uint8Array;
  UTF8ToString(address: number): string;
  [call: `_${string}`]: (...words: number[]) => number;
};

export default function start(): Promise<Engine>;
