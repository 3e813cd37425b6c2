import { $, Refusal, percent, request, show, sleep, toggle, unpack } from "./base.js";

const STATE_EVERY_MS = 200;
const OFFLINE_AFTER_MS = 1500;
const STALE_AFTER_S = 1;
const FOCUS_MEMORY_S = 20;
const MUCH_CLIPPED = 0.05;

let clockOffset = NaN; // the server's clock, less ours
let captured = null; // of the picture on show, by the server's clock
let heard = performance.now();
let sharpness = [];

const now = () => performance.now() / 1000 + clockOffset;
const signed = (value, digits) =>
  value.toLocaleString("en", { signDisplay: "exceptZero", maximumFractionDigits: digits }).replace("-", "−");
const count = (value) => value.toLocaleString("en");

function tile(id, value, note = "", warn = false) {
  $(id).textContent = value ?? "–";
  $(`${id}-note`).textContent = note;
  $(id).parentNode.classList.toggle("warn", warn);
}

function showState({ health, title, detail, status, rows, valves }) {
  $("health").textContent = $("health").className = health;
  $("alarm").hidden = !title;
  $("alarm").classList.toggle("mild", health === "waiting");
  if ($("title").textContent !== title) $("title").textContent = title;
  if ($("detail").textContent !== detail) $("detail").textContent = detail;
  showFigures(status);
  if (!rows) tile("rows", null, status ? "rows is not running" : "");
  else if ("lost" in rows) tile("rows", "Lost", rows.lost, true);
  else tile("rows", `${signed(rows.offset, 0)} ${rows.unit}`, `heading ${signed(rows.heading, 1)}°`);
  showNozzles(valves);
}

function showFigures(status) {
  for (const id of ["rate", "latency", "cover", "clipped", "dropped"]) tile(id, null);
  $("model").textContent = status ? `Model ${status.model} (${status.model_hash})` : "";
  if (!status) return;
  const { fps, latency_p50_ms: p50, latency_p99_ms: p99, plant_cover: cover, clipped } = status;
  const wanted = Number(status.camera.fps);
  tile("rate", `${fps.toFixed(0)} fps`, wanted ? `camera ${wanted.toFixed(0)}` : "", fps < 0.9 * wanted - 1);
  tile("dropped", count(status.dropped + status.lost_in_camera), `${count(status.lost_in_camera)} in the camera`);
  if (p50 === null) return;
  tile("latency", `${p50.toFixed(1)} ms`, `p99 ${p99.toFixed(1)} ms`);
  if (cover !== null) tile("cover", percent(cover), "of the picture");
  const bright = clipped > MUCH_CLIPPED;
  if (clipped !== null) tile("clipped", percent(clipped), bright ? "lower the exposure" : "highlights", bright);
}

function showNozzles(valves) {
  $("nozzles").hidden = !valves;
  if (!valves) return;
  $("spray-mode").textContent = valves.mode;
  const lamp = (open, index) =>
    Object.assign(document.createElement("span"), { textContent: index + 1, className: open ? "open" : "" });
  $("lamps").replaceChildren(...valves.lamps.map(lamp));
}

function showPicture({ picture, mask, crop, rows, width, height, ...facts }) {
  captured = facts.captured;
  document.body.style.setProperty("--aspect", width / height);
  $("simulated").hidden = !facts.simulated;
  $("marks").setAttribute("viewBox", `0 0 ${width} ${height}`);
  const box = { x: (width - crop.width) / 2, y: (height - crop.height) / 2, width: crop.width, height: crop.height };
  for (const [name, value] of Object.entries(box)) $("crop-box").setAttribute(name, value);
  for (const id of ["row-edges", "row-lines"]) $(id).setAttribute("d", rows.map((row) => `M${row.join(" ")}`).join(""));
  show($("picture"), picture);
  show($("crop"), crop);
  if (mask) show($("mask"), mask);
  else $("mask").width = 0;

  sharpness = [...sharpness.filter(([when]) => captured - when < FOCUS_MEMORY_S), [captured, facts.focus]];
  const best = Math.max(...sharpness.map(([, score]) => score));
  tile("focus", facts.focus.toFixed(0), `recent best ${best.toFixed(0)}`);
  $("focus-bar").value = facts.focus / best || 0;
  showAge();
}

/** Runs on this device's own clock, so that a lost connection cannot leave a picture looking live. */
function showAge() {
  const age = captured === null ? NaN : now() - captured;
  const stale = age > STALE_AFTER_S;
  document.body.classList.toggle("stale", stale);
  $("stale").hidden = captured !== null && !stale;
  const old = age < 120 ? `${age.toFixed(0)} s` : `${(age / 60).toFixed(0)} min`;
  $("stale").textContent = stale ? `Stale picture, ${old} old` : "No picture yet";
  if (stale) tile("focus", null);
}

async function followState() {
  let refusal = "";
  setInterval(() => {
    showAge();
    if (document.hidden) heard = performance.now();
    if (performance.now() - heard < OFFLINE_AFTER_MS) return;
    const detail = refusal || "Check the network, and that fieldseg view is running.";
    showState({ health: "offline", title: "No connection", detail });
  }, STATE_EVERY_MS);
  for (; ; await sleep(STATE_EVERY_MS)) {
    if (document.hidden) continue;
    try {
      const asked = performance.now();
      const state = await (await request("state", 3000)).json();
      [clockOffset, heard] = [state.now - asked / 1000, performance.now()];
      showState(state);
    } catch (error) {
      refusal = error instanceof Refusal ? error.message : "";
    }
  }
}

async function followPictures() {
  let has = "";
  for (;;) {
    try {
      while (document.hidden || Number.isNaN(clockOffset)) await sleep(50);
      const response = await request(`picture?has=${has}`, 10000);
      if (response.status === 204) continue;
      showPicture(await unpack(response));
      has = response.headers.get("Picture-Number");
    } catch {
      await sleep(500); // the state's loop says what is wrong
    }
  }
}

toggle($("show-mask"), (on) => ($("mask").hidden = !on));
followState();
followPictures();
