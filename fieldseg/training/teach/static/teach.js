import { $, Refusal, percent, request, show, sleep, toggle, unpack } from "./base.js";
import { setPicture, setTool, showStrokes, strokePath } from "./stage.js";

const PATIENCE_MS = 30000;
const SUGGESTIONS = 3;

let shown = null; // the picture on the stage: its id, name and saved strokes
let unsaved = [];
let suggested = [];
let queue = Promise.resolve();
let surveyTimer;

const strokeCount = (count) => `${count} ${count === 1 ? "stroke" : "strokes"}`;

function alarm(title, detail) {
  $("alarm").hidden = !title;
  [$("title").textContent, $("detail").textContent] = [title, detail];
}

/** Do things in the order they were asked for. Each is safe to repeat, and is until it gets through. */
function inTurn(failure, work) {
  queue = queue.then(async () => {
    for (;;) {
      try {
        await work();
        return alarm();
      } catch (error) {
        if (error instanceof Refusal) return alarm(failure, error.message);
        alarm("No connection", "Is fieldseg teach running? Keep this page open: it will carry on.");
        await sleep(1000);
      }
    }
  });
  return queue;
}

const post = (path, body) => request(path, PATIENCE_MS, { method: "POST", body: JSON.stringify(body) });

function drawStrokes() {
  const waiting = unsaved.filter(({ id }) => id === shown.id).map(({ stroke }) => strokePath(stroke, false));
  showStrokes([...shown.strokes.map((stroke) => strokePath(stroke, true)), ...waiting]);
  $("undo").disabled = !shown.strokes.length && !waiting.length;
}

function hint({ plant, soil, cover }) {
  if (!plant) return "With Plant, brush inside a leaf.";
  if (!soil) return "Now with Soil, brush the ground.";
  return cover === null ? "Plant and soil look alike: add more." : "Brush where the mask is wrong.";
}

function tally({ plant, soil, cover, name }) {
  const figures = cover === null ? [] : [`${percent(cover)} plant`];
  return [`${strokeCount(plant + soil)} saved`, ...figures, name].join(" · ");
}

async function showResult(response) {
  const { picture, mask, ...facts } = await unpack(response);
  if (picture) {
    setPicture(facts.width, facts.height);
    show($("picture"), picture);
  } else if (facts.id !== shown.id) return;
  shown = facts;
  if (mask) show($("mask"), mask);
  else $("mask").width = 0;
  drawStrokes();
  $("hint").textContent = hint(facts);
  $("tally").textContent = tally(facts);
  $("save").disabled = !mask;
  history.replaceState(null, "", `#${facts.id}`);
  showAlbum().catch(() => {}); // the next action says what is wrong
}

function open(id) {
  return inTurn("Cannot open this picture", async () => {
    await showResult(await request(`pictures/${id}`, PATIENCE_MS));
    $(id).scrollIntoView({ block: "nearest", inline: "nearest" });
  });
}

function thumbnail({ id, name }) {
  const button = Object.assign(document.createElement("button"), { id, title: name, onclick: () => open(id) });
  const image = Object.assign(new Image(), { loading: "lazy", alt: name, src: `pictures/${id}/thumbnail` });
  button.append(image, document.createElement("span"));
  return $("album").appendChild(button);
}

async function showAlbum() {
  const { pictures, surveying } = await (await request("pictures", PATIENCE_MS)).json();
  const fresh = pictures.filter(({ id, strokes, doubt }) => doubt !== null && !strokes && id !== shown?.id);
  suggested = fresh.sort((a, b) => b.doubt - a.doubt).slice(0, SUGGESTIONS).map(({ id }) => id);
  $("suggest").disabled = !suggested.length;
  for (const picture of pictures) {
    const { id, strokes } = picture;
    const button = $(id) ?? thumbnail(picture);
    const unsure = suggested.includes(id);
    button.className = unsure ? "unsure" : "";
    button.setAttribute("aria-current", id === shown?.id);
    button.lastChild.textContent = unsure ? "unsure" : strokes ? strokeCount(strokes) : "";
  }
  clearTimeout(surveyTimer);
  if (surveying) surveyTimer = setTimeout(() => showAlbum().catch(() => {}), 2000);
  return pictures;
}

$("stage").addEventListener("stroke", async ({ detail: stroke }) => {
  if (!shown) return;
  const entry = { id: shown.id, stroke };
  unsaved.push(entry);
  drawStrokes();
  await inTurn("Stroke not saved", async () => showResult(await post(`pictures/${entry.id}/strokes`, stroke)));
  unsaved = unsaved.filter((other) => other !== entry);
  drawStrokes();
});

$("undo").onclick = () => {
  let last;
  inTurn("Cannot undo", async () => {
    last ??= shown.strokes.at(-1);
    if (last) await showResult(await post(`pictures/${shown.id}/undo`, last));
  });
};

$("save").onclick = () =>
  inTurn("Model not saved", async () => {
    const lines = await (await post("model", {})).json();
    for (const [name, text] of Object.entries(lines)) $(`saved-${name}`).textContent = text;
    $("saved").showModal();
  });

const tools = [...document.querySelectorAll("[data-tool]")];
for (const button of tools) {
  button.onclick = () => {
    setTool(button.dataset.tool);
    for (const other of tools) other.setAttribute("aria-pressed", other === button);
  };
}
toggle($("show-mask"), (on) => ($("mask").hidden = !on));
$("suggest").onclick = () => open(suggested[0]);
$("close").onclick = () => $("saved").close();

onkeydown = ({ key, ctrlKey, metaKey, altKey }) => {
  const plain = { p: tools[0], s: tools[1], m: $("show-mask"), n: $("suggest"), "+": $("zoom-in"), "-": $("zoom-out") };
  if (!altKey && !$("saved").open) (ctrlKey || metaKey ? { z: $("undo") } : plain)[key.toLowerCase()]?.click();
};
onbeforeunload = (event) => void (unsaved.length && event.preventDefault());

inTurn("Cannot list the pictures", async () => {
  const ids = (await showAlbum()).map(({ id }) => id);
  open(ids.find((id) => `#${id}` === location.hash) ?? ids[0]);
});
