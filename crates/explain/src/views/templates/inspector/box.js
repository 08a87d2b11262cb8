// A box round a mark, dragged on the picture or typed as four edges.

import { pick } from "/edits.js";
import { on } from "/page.js";

const canvas = document.querySelector("#canvas");
const fields = [...document.querySelectorAll("#box input")];
const edges = () => fields.map((field) => field.valueAsNumber);
let start = null;

function draw() {
  const [left, top, right, bottom] = edges();
  const outline = canvas.querySelector("i");
  outline.hidden = !(left < right && top < bottom);
  outline.style.inset = `${top}% ${100 - right}% ${100 - bottom}% ${left}%`;
}

function percentAt({ clientX, clientY }) {
  const { x, y, width, height } = canvas.getBoundingClientRect();
  return [(clientX - x) / width, (clientY - y) / height].map((share) => Math.round(100 * Math.min(1, Math.max(0, share))));
}

on("pointerdown", "#canvas", (_, event) => {
  start = percentAt(event);
  canvas.setPointerCapture(event.pointerId);
});
on("pointermove", "#canvas", (_, event) => {
  if (!start) return;
  const end = percentAt(event);
  const corners = [Math.min, Math.max].flatMap((pickEnd) => [0, 1].map((axis) => pickEnd(start[axis], end[axis])));
  fields.forEach((field, index) => (field.value = corners[index]));
  draw();
});
on("pointerup", null, () => (start = null));
on("input", "#box", draw);
on("submit", "#box", (form, event) => {
  event.preventDefault();
  if (canvas.querySelector("i").hidden) throw new Error("The box is empty: left must be under right, and top under bottom.");
  pick("boxes", { image: form.dataset.image, edges: edges() });
  location.assign("/fix");
});
