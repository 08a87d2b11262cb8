// Lets the user draw a box on a picture, by dragging or by typing its four edges in percent.
//
// The four fields hold the box. Dragging fills them in, and then submits their form.

import { find, findAll, on, queryValue, showPage, showStatus } from "/page.js";

const edgeFields = () => findAll(".edges input");
const typedEdges = () => edgeFields().map((field) => field.valueAsNumber);
const isEmpty = ([left, top, right, bottom]) => !(left < right && top < bottom);

// This is the point where the current drag began, or null between drags.
let dragStart = null;

// Returns the box as left, top, right and bottom in percent, and throws if it has no area.
export function boxEdges() {
  const edges = typedEdges();
  if (isEmpty(edges)) {
    throw new Error("The box is empty: left must be less than right, and top less than bottom.");
  }
  return edges;
}

export function fillEdgeFields(edges) {
  edgeFields().forEach((field, index) => {
    field.value = edges[index];
  });
}

function drawOutline() {
  const outline = find("#canvas i");
  if (!outline) return;

  const edges = typedEdges();
  const [left, top, right, bottom] = edges;
  outline.hidden = isEmpty(edges);
  outline.style.inset = `${top}% ${100 - right}% ${100 - bottom}% ${left}%`;
}

// Returns the pointer's place in whole percent of the picture, or the nearest place inside it.
function pointerPlace(canvas, event) {
  const bounds = canvas.getBoundingClientRect();
  const toPercent = (share) => Math.round(100 * Math.min(1, Math.max(0, share)));

  return {
    x: toPercent((event.clientX - bounds.x) / bounds.width),
    y: toPercent((event.clientY - bounds.y) / bounds.height),
  };
}

// A finger draws only after the user has asked for that, and otherwise scrolls the page.
const mayDraw = (event) => event.pointerType !== "touch" || find("#draw").ariaPressed === "true";

on("click", "#draw", (button) => {
  button.ariaPressed = button.ariaPressed !== "true";
});

on("pointercancel", "#canvas", () => {
  dragStart = null;
});

on("pointerdown", "#canvas", (canvas, event) => {
  if (!mayDraw(event)) return;

  dragStart = pointerPlace(canvas, event);
  canvas.setPointerCapture(event.pointerId);
});

on("pointermove", "#canvas", (canvas, event) => {
  if (!dragStart) return;

  const end = pointerPlace(canvas, event);
  fillEdgeFields([
    Math.min(dragStart.x, end.x),
    Math.min(dragStart.y, end.y),
    Math.max(dragStart.x, end.x),
    Math.max(dragStart.y, end.y),
  ]);
  drawOutline();
});

on("pointerup", "#canvas", (canvas, event) => {
  if (!dragStart) return;

  const end = pointerPlace(canvas, event);
  const hasArea = end.x !== dragStart.x && end.y !== dragStart.y;
  dragStart = null;

  if (!hasArea) return;

  find("#draw").ariaPressed = false;
  find("#look, #box")?.requestSubmit();
});

on("input", ".edges", drawOutline);

// On a training picture, the server looks for the box's contents in the other training pictures.
on("submit", "#box", (_, event) => {
  event.preventDefault();
  const box = boxEdges().join();

  showStatus("Looking for the box's contents in the other pictures…");
  return showPage([["box", box]]);
});

// The address holds the box, so that it is still there after the browser's Back button.
document.addEventListener("redrawn", () => {
  const box = queryValue("box");
  if (box && isEmpty(typedEdges())) fillEdgeFields(box.split(","));

  if (find("#box")) drawOutline();
});
