// node time.mjs PACKAGE MODEL [ONNX_RUNTIME_WEB ONNX_MODEL]
// Prints the median milliseconds of one input, through our module or else through that one of ONNX Runtime Web's.

import { readFileSync } from "fs";
import { argv } from "process";
import { pathToFileURL } from "url";

const [, , folder, file, peer, graph] = argv;

async function theirs(input, shape) {
  const module = await import(pathToFileURL(peer));
  const { env, InferenceSession, Tensor } = module.default || module;
  env.wasm.numThreads = 1;
  const session = await InferenceSession.create(readFileSync(graph), { executionProviders: ["wasm"] });
  const tensor = new Tensor("float32", input, shape);
  return () => session.run({ [session.inputNames[0]]: tensor });
}

import(pathToFileURL(`${folder}/dusknet.js`)).then(async ({ load }) => {
  const model = await load(readFileSync(file));
  const { channels, height, width } = model.inputShape;
  const input = Float32Array.from({ length: channels * height * width }, Math.random);
  const step = peer ? await theirs(input, [1, channels, height, width]) : () => model.run(input);
  const times = [];
  // The first half is for the engine to optimize the code.
  for (const end = performance.now() + 3000; performance.now() < end || times.length < 20; ) {
    const start = performance.now();
    await step();
    times.push(performance.now() - start);
  }
  const warm = times.slice(times.length >> 1).sort((a, b) => a - b);
  console.log(warm[warm.length >> 1]);
});
