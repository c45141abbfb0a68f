// The server's page. Whatever comes from the model or the user is only ever set as text.

/** @typedef {{name: string, probability: number}} Scored */
/** @typedef {{detections?: Scored[], predictions?: Scored[], areas?: Record<string, number>, drawing?: string,
 *             row?: number, value?: number, text?: string}} Answer */

const MOST_ROWS = 100;

/** @param {string} id */
const part = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

let takesImages = false;
let hasMovedThreshold = false; // until then, the model's own holds
let isAsking = false;
let isOutOfDate = false;
/** @type {Blob | undefined} */
let upload;

/** @param {string} text */
function tell(text, hasFailed = false) {
  part("status").textContent = text;
  part("status").classList.toggle("failed", hasFailed);
}

/**
 * @param {string} path
 * @param {Blob} [body]
 */
async function request(path, body) {
  const headers = { Authorization: `Bearer ${part("token").value}` };
  const response = await fetch(path, { method: body ? "POST" : "GET", headers, body });
  part("locked").hidden = part("locked").hidden && response.status !== 401;
  if (!response.ok) {
    throw new Error(response.status === 401 ? "Enter the server's token." : (await response.json()).error);
  }
  return response.text();
}

/**
 * @param {Answer} answer
 * @returns {string[][]}
 */
function rowsOf(answer) {
  const areas = Object.entries(answer.areas || {}).map(([name, probability]) => ({ name, probability }));
  const scored = answer.detections || answer.predictions || areas.filter((area) => area.probability > 0);
  const rows = scored.map(({ name, probability }) => [name, `${(100 * probability).toFixed(1)}%`]);
  if (answer.row !== undefined) {
    return [[`Row ${answer.row}`, ...(rows[0] || [String(answer.value)])]];
  }
  const other = "text" in answer ? answer.text : answer.value;
  return other === undefined ? rows : [[String(other)]];
}

/** @param {Answer[]} answers */
function show(answers) {
  const drawing = answers.length > 0 && answers[0].drawing;
  part("drawing").hidden = !drawing;
  part("drawing").src = drawing || "data:,";
  const rows = answers.flatMap(rowsOf);
  const table = /** @type {HTMLTableElement} */ (document.getElementById("results"));
  table.replaceChildren();
  for (const cells of rows.slice(0, MOST_ROWS)) {
    const row = table.insertRow();
    for (const text of cells) {
      row.insertCell().textContent = text;
    }
  }
  const lines = answers.slice(0, MOST_ROWS).map((answer) => JSON.stringify({ ...answer, drawing: undefined }));
  part("json").textContent = lines.join("\n");
  part("raw").hidden = answers.length === 0;
  tell(rows.length === 1 ? "1 result" : `${rows.length} results`);
}

/** One request is under way at a time, so dragging the slider does not pile them up. */
async function predict() {
  part("level").value = Number(part("threshold").value).toFixed(2);
  isOutOfDate = true;
  while (upload && isOutOfDate && !isAsking) {
    isAsking = true;
    isOutOfDate = false;
    const threshold = part("limit").hidden || !hasMovedThreshold ? "" : `&thresh=${part("threshold").value}`;
    try {
      const text = await request(takesImages ? `predict?draw=1${threshold}` : "predict", upload);
      show(text.trim().split("\n").map((line) => JSON.parse(line)));
    } catch (error) {
      show([]);
      tell(/** @type {Error} */ (error).message, true);
    }
    isAsking = false; // eslint-disable-line require-atomic-updates
  }
}

/** @param {ArrayLike<Blob> | null} files */
function take(files) {
  upload = (files && files[0]) || upload;
  predict();
}

async function describe() {
  try {
    const model = JSON.parse(await request("model"));
    takesImages = model.input === "image";
    document.title = part("name").textContent = model.name;
    part("about").textContent = `Task: ${model.task}${model.names.length ? `, with ${model.names.length} classes` : ""}`;
    part("invitation").textContent = `Drop a ${takesImages ? "photo" : "table"} here, or choose one:`;
    part("drop").hidden = model.input === "text";
    part("writing").hidden = model.input !== "text";
    part("limit").hidden = !takesImages || ["segment", "regress"].includes(model.task);
    const usual = model.task === "classify" ? 0 : model.task === "multilabel" ? 0.5 : 0.25;
    part("threshold").value = model.thresh === null ? usual : model.thresh;
    tell("");
    predict();
  } catch (error) {
    tell(/** @type {Error} */ (error).message, true);
  }
}

part("token").addEventListener("change", describe);
part("threshold").addEventListener("input", () => {
  hasMovedThreshold = true;
  predict();
});
part("file").addEventListener("change", () => take(part("file").files));
part("write").addEventListener("click", () => take([new Blob([part("prompt").value])]));
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  event.preventDefault();
  take(event.dataTransfer && event.dataTransfer.files);
});
describe();
