// The picture under the hand: one finger or the left button brushes, two fingers move and zoom.
import { $ } from "./base.js";

const MAX_SCALE = 24;
const MAX_POINTS = 2000;
const stage = $("stage");
const pointers = new Map();

let size = { width: 1, height: 1 };
let view = { x: 0, y: 0, scale: 1 };
let fitted = true;
let tool = "plant";
let drawing = null;

export function setTool(name) {
  tool = name;
  stage.classList.toggle("moving", tool === "move");
}

export function setPicture(width, height) {
  size = { width, height };
  drawing = null;
  Object.assign($("sheet").style, { width: `${width}px`, height: `${height}px` });
  // A pixel's centre lies at whole coordinates.
  $("strokes").setAttribute("viewBox", `-0.5 -0.5 ${width} ${height}`);
  fit();
}

export function strokePath({ label, radius, points }, saved) {
  const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
  path.setAttribute("class", saved ? label : `${label} unsaved`);
  path.setAttribute("stroke-width", 2 * radius);
  path.setAttribute("d", outline(points));
  return path;
}

export function showStrokes(paths) {
  $("strokes").replaceChildren(...paths, ...(drawing ? [drawing.path] : []));
}

const outline = (points) => `M${points[0]} ${points.join(" ")}`;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const fitScale = () => Math.min(stage.clientWidth / size.width, stage.clientHeight / size.height);

/** Scale by `factor` about the point `from` of the stage, and bring that point to `to`. */
function move(factor, from, to = from) {
  const scale = clamp(view.scale * factor, fitScale(), Math.max(MAX_SCALE, fitScale()));
  const place = (axis, room, length) => {
    const wanted = to[axis] - ((from[axis] - view[axis]) * scale) / view.scale;
    const spare = room - length * scale;
    return spare > 0 ? spare / 2 : clamp(wanted, spare, 0);
  };
  view = { x: place("x", stage.clientWidth, size.width), y: place("y", stage.clientHeight, size.height), scale };
  fitted = scale === fitScale();
  $("sheet").style.transform = `translate(${view.x}px, ${view.y}px) scale(${scale})`;
  $("sheet").classList.toggle("close", scale > 3);
}

const zoom = (factor) => move(factor, { x: stage.clientWidth / 2, y: stage.clientHeight / 2 });
const fit = () => zoom(0);

function onStage(event) {
  const { left, top } = stage.getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

function extend({ x, y }) {
  const point = [x - view.x, y - view.y].map((along) => Math.floor(along / view.scale));
  const inside = point[0] >= 0 && point[1] >= 0 && point[0] < size.width && point[1] < size.height;
  const { points } = drawing.stroke;
  // Leaving the picture ends the stroke, or coming back would draw a line that nobody brushed.
  if (!inside || points.length === MAX_POINTS) return points.length && finish();
  if (String(point) !== String(points.at(-1))) points.push(point);
  drawing.path.setAttribute("d", outline(points));
}

function cancel() {
  drawing?.path.remove();
  drawing = null;
}

function finish() {
  const stroke = drawing?.stroke;
  cancel();
  if (stroke?.points.length) stage.dispatchEvent(new CustomEvent("stroke", { detail: stroke }));
}

function grip() {
  const [a, b = a] = pointers.values();
  return { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2, span: Math.hypot(a.x - b.x, a.y - b.y) || 1 };
}

stage.onpointerdown = (event) => {
  if (event.target !== stage) return;
  stage.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, onStage(event));
  cancel(); // a second finger makes the first a part of a pinch
  if (pointers.size > 1 || event.button !== 0 || tool === "move") return;
  const stroke = { label: tool, radius: Math.max(Math.round($("brush").value / view.scale), 1), points: [] };
  drawing = { stroke, path: $("strokes").appendChild(strokePath({ ...stroke, points: [[-1e6, 0]] }, false)) };
  extend(onStage(event));
};

stage.onpointermove = (event) => {
  const at = onStage(event);
  const across = `${2 * $("brush").value}px`;
  $("cursor").hidden = event.pointerType === "touch" || tool === "move" || event.target !== stage;
  Object.assign($("cursor").style, { left: `${at.x}px`, top: `${at.y}px`, width: across, height: across });
  if (!pointers.has(event.pointerId)) return;
  const before = grip();
  pointers.set(event.pointerId, at);
  if (drawing) extend(at);
  else if (pointers.size > 1 || tool === "move" || event.buttons !== 1) move(grip().span / before.span, before, grip());
};

stage.onpointerup = stage.onpointercancel = (event) => {
  pointers.delete(event.pointerId);
  if (event.type === "pointerup") finish();
  else cancel();
};
stage.onpointerleave = () => ($("cursor").hidden = true);
stage.oncontextmenu = (event) => event.preventDefault();
stage.onwheel = (event) => {
  event.preventDefault();
  move(Math.exp(-event.deltaY * (event.ctrlKey ? 0.01 : 0.002)), onStage(event));
};
$("zoom-in").onclick = () => zoom(2);
$("zoom-out").onclick = () => zoom(0.5);
$("fit").onclick = fit;
new ResizeObserver(() => zoom(fitted ? 0 : 1)).observe(stage);
