// A box, dragged on the picture or typed as four edges. It is the form's to use.

import { on, say, show } from "/page.js";

const fields = () => [...document.querySelectorAll(".edges input")];
const isEmpty = ([left, top, right, bottom]) => !(left < right && top < bottom);
const typed = () => fields().map((field) => field.valueAsNumber);
let start = null;

export function edges() {
  if (isEmpty(typed())) throw new Error("The box is empty: left must be under right, and top under bottom.");
  return typed();
}

function draw() {
  const [left, top, right, bottom] = typed();
  const outline = document.querySelector("#canvas i");
  if (!outline) return;
  outline.hidden = isEmpty(typed());
  outline.style.inset = `${top}% ${100 - right}% ${100 - bottom}% ${left}%`;
}

function percentAt(canvas, { clientX, clientY }) {
  const { x, y, width, height } = canvas.getBoundingClientRect();
  return [(clientX - x) / width, (clientY - y) / height].map((share) => Math.round(100 * Math.min(1, Math.max(0, share))));
}

on("pointerdown", "#canvas", (canvas, event) => {
  start = percentAt(canvas, event);
  canvas.setPointerCapture(event.pointerId);
});
on("pointermove", "#canvas", (canvas, event) => {
  if (!start) return;
  const end = percentAt(canvas, event);
  const corners = [Math.min, Math.max].flatMap((pickEnd) => [0, 1].map((axis) => pickEnd(start[axis], end[axis])));
  fields().forEach((field, index) => (field.value = corners[index]));
  draw();
});
on("pointerup", "#canvas", (canvas, event) => {
  const hasMoved = start && percentAt(canvas, event).every((end, axis) => end !== start[axis]);
  start = null;
  if (hasMoved) document.querySelector("#look, #box")?.requestSubmit();
});
on("input", ".edges", draw);
on("submit", "#box", (_, event) => {
  event.preventDefault();
  const box = edges().join();
  say("Looking for it in the other pictures…");
  return show([["box", box]]);
});
// The address holds the box, so that it is still there after Back.
document.addEventListener("redrawn", () => {
  const box = new URLSearchParams(location.search).get("box");
  if (box && isEmpty(typed())) fields().forEach((field, index) => (field.value = box.split(",")[index]));
  if (document.querySelector("#box")) draw();
});
