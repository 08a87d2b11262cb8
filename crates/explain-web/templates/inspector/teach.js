// Teaching a concept: pictures are picked, and then the unsure ones are judged one by one.

import { edges } from "/box.js";
import { pending, pick, store } from "/edits.js";
import { ask, element, on, run } from "/page.js";

const panel = document.querySelector("#teach");
const find = (id) => document.querySelector(`#${id}`);
const known = () => [...pending("teach"), ...JSON.parse(document.querySelector("[data-taught]").dataset.taught)];
const lessonOf = (text) => known().find((lesson) => lesson.text === text) ?? { text, yes: [], no: [], boxes: [] };
const skipped = new Set();
let queue = [];

function lesson() {
  const text = find("concept").value.trim();
  if (text) return lessonOf(text);
  find("concept").focus();
  throw new Error("Name the concept first.");
}

// With any other answer than yes or no, the picture is taken back.
function answer(image, verdict) {
  const now = lesson();
  const list = (name) => [...now[name].filter((other) => other !== image), ...(name === verdict ? [image] : [])];
  pick("teach", { ...now, yes: list("yes"), no: list("no") });
}

function draw() {
  const { text, yes, no, boxes } = lessonOf(find("concept").value.trim());
  for (const button of document.querySelectorAll("[data-example]")) button.ariaPressed = yes.includes(button.dataset.example);
  find("tally").textContent = text && `${yes.length + boxes.length} with it, and ${no.length} without.`;
  find("taught").replaceChildren(...new Set(known().map(({ text }) => text)).values().map((value) => element("option", { value })));
}

async function askNext() {
  if (!queue.length) {
    const now = lesson();
    const { quality, unsure } = await (await ask("/api/teach/next", { method: "POST", body: JSON.stringify(now) })).json();
    queue = unsure.filter(({ image }) => !skipped.has(image));
    const grade = quality.auroc === null ? "It needs five pictures that show it" : `Its AUROC is ${quality.auroc.toFixed(2)}, where 0.5 is chance`;
    find("grade").textContent = `${grade}${quality.used ? "" : ", so it would not be used yet"}.`;
  }
  find("question").hidden = !queue.length;
  if (!queue.length) throw new Error("There is no other picture to ask about.");
  Object.assign(find("question").firstChild, { src: `/training/${queue[0].number}/picture?run=${run}`, alt: queue[0].image });
  find("asking").textContent = `Does this picture show “${lesson().text}”?`;
  find("question").focus();
}

function reply(verdict) {
  if (!queue.length) return;
  const { image } = queue.shift();
  if (verdict === "skip") skipped.add(image);
  else answer(image, verdict);
  return askNext();
}

on("submit", "#shows", (form, event) => {
  event.preventDefault();
  const now = lessonOf(form.elements.concept.value.trim());
  pick("teach", { ...now, boxes: [...now.boxes, { image: form.dataset.image, edges: edges() }] });
  store({ teaching: now.text });
  location.assign("/teach");
});

if (panel) {
  find("concept").value = pending("teaching");
  on("input", "#concept", (field) => {
    [queue, find("question").hidden] = [[], true];
    store({ teaching: field.value });
  });
  on("click", "[data-example]", (button) => answer(button.dataset.example, button.ariaPressed === "true" ? null : "yes"));
  on("submit", "#teach form", (_, event) => {
    event.preventDefault();
    queue = [];
    return askNext();
  });
  on("click", "[data-answer]", (button) => reply(button.dataset.answer));
  on("keydown", "#question", (_, { key, ctrlKey, metaKey }) => {
    const verdict = { y: "yes", n: "no", s: "skip" }[key.toLowerCase()];
    return verdict && !ctrlKey && !metaKey && reply(verdict);
  });
  document.addEventListener("redrawn", draw);
  draw();
}
