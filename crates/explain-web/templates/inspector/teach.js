// Teaches the model a concept from examples. The user picks some pictures that show the concept,
// and then answers yes or no for the pictures that the server is least sure of.
//
// A lesson is one concept's text with its examples: `yes`, `no` and `boxes`.

import { boxEdges } from "/box.js";
import { addEdit, store, stored } from "/edits.js";
import { element, find, findAll, on, postJson, runId } from "/page.js";

const ANSWER_BY_KEY = { y: "yes", n: "no", s: "skip" };

const skippedImages = new Set();

// These are the pictures that the server wants an answer for. The first is on the screen.
let questions = [];

// The lessons that wait for a refit come first, so that they override those of the run.
function knownLessons() {
  const lessonsOfRun = JSON.parse(find("[data-taught]").dataset.taught);
  return [...stored("teach"), ...lessonsOfRun];
}

function lessonFor(text) {
  const known = knownLessons().find((lesson) => lesson.text === text);
  return known ?? { text, yes: [], no: [], boxes: [] };
}

const typedConcept = () => find("#concept").value.trim();

function currentLesson() {
  if (typedConcept()) return lessonFor(typedConcept());

  find("#concept").focus();
  throw new Error("Name the concept first.");
}

// Records "yes" or "no" for a picture. A null answer removes the picture from the lesson.
function recordAnswer(image, answer) {
  const earlier = currentLesson();
  const isOther = (name) => name !== image;

  const lesson = { ...earlier, yes: earlier.yes.filter(isOther), no: earlier.no.filter(isOther) };
  if (answer) lesson[answer].push(image);

  addEdit("teach", lesson);
}

function draw() {
  const { text, yes, no, boxes } = lessonFor(typedConcept());

  for (const button of findAll("[data-example]")) {
    button.ariaPressed = yes.includes(button.dataset.example);
  }

  const tally = `${yes.length + boxes.length} pictures show the concept, and ${no.length} do not.`;
  find("#tally").textContent = text ? tally : "";

  const texts = new Set(knownLessons().map((lesson) => lesson.text));
  const suggestions = [...texts].map((value) => element("option", { value }));
  find("#taught").replaceChildren(...suggestions);
}

// Says how well the concept has been learned so far.
function describeQuality({ auroc, used }) {
  const grade =
    auroc === null
      ? "The concept needs five pictures that show it"
      : `The concept's AUROC is ${auroc.toFixed(2)}, where 0.5 is chance and 1 is perfect`;

  return used ? `${grade}.` : `${grade}, so a refit would not use the concept yet.`;
}

async function fetchQuestions() {
  const { quality, unsure } = await postJson("/api/teach/next", currentLesson());

  questions = unsure.filter(({ image }) => !skippedImages.has(image));
  find("#grade").textContent = describeQuality(quality);
}

async function showNextQuestion() {
  if (!questions.length) await fetchQuestions();

  const [next] = questions;
  find("#question").hidden = !next;
  if (!next) throw new Error("There is no other picture to ask about.");

  const picture = find("#question img");
  picture.src = `/training/${next.number}/picture?run=${runId}`;
  picture.alt = next.image;

  find("#asking").textContent = `Does this picture show “${currentLesson().text}”?`;
  find("#question").focus();
}

function answerQuestion(answer) {
  if (!questions.length) return;

  const { image } = questions.shift();
  if (answer === "skip") skippedImages.add(image);
  else recordAnswer(image, answer);

  return showNextQuestion();
}

// On a training picture's page, a box round the concept is one more example of it.
on("submit", "#shows", (form, event) => {
  event.preventDefault();
  const lesson = lessonFor(form.elements.concept.value.trim());
  const box = { image: form.dataset.image, edges: boxEdges() };

  addEdit("teach", { ...lesson, boxes: [...lesson.boxes, box] });
  store({ teaching: lesson.text });
  location.assign("/teach");
});

if (find("#teach")) {
  // The user may have typed a name before this script loaded.
  if (typedConcept()) store({ teaching: find("#concept").value });
  find("#concept").value = stored("teaching");

  // The open questions were about the concept that was named before.
  on("input", "#concept", (field) => {
    questions = [];
    find("#question").hidden = true;
    store({ teaching: field.value });
  });

  on("click", "[data-example]", (button) => {
    const wasPicked = button.ariaPressed === "true";
    recordAnswer(button.dataset.example, wasPicked ? null : "yes");
  });

  on("submit", "#teach form", (_, event) => {
    event.preventDefault();
    questions = [];
    return showNextQuestion();
  });

  on("click", "[data-answer]", (button) => answerQuestion(button.dataset.answer));
  on("keydown", "#question", (_, { key, ctrlKey, metaKey }) => {
    const answer = ANSWER_BY_KEY[key.toLowerCase()];
    if (answer && !ctrlKey && !metaKey) return answerQuestion(answer);
  });

  document.addEventListener("redrawn", draw);
  draw();
}
