// Gives what project/describe.c prints, by way of the JavaScript module.

export async function describe(load, file, call, data) {
  const model = await load(file);
  const image = { data, width: 96, height: 64 };
  const { channels, height, width } = model.inputShape;
  const calls = {
    predict() {
      const { results, classes = [] } = model.predict(image, { top: 2, threshold: 0.01 });
      return { results, classes: [...classes] };
    },
    embed: () => [...model.embed(image)],
    run: () => [...model.run(Array.from({ length: channels * height * width }, (_, i) => data[i % data.length] / 256))],
    generate: () => ({ text: model.generate("abc", { length: 20, temperature: 0 }) }),
  };
  const description = calls[call]();
  model.free();
  return description;
}
