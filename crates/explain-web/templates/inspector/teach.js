// Teaches the model a concept from examples. The user picks some pictures that show the concept,
// and then answers yes or no for the pictures that the server picks.
//
// A lesson is one concept's text with its examples: `yes`, `no` and `boxes`.

import { boxEdges } from "/box.js";
import { addEdit, conceptKey, isSame, removeEdit, store, stored } from "/edits.js";
import { element, find, findAll, on, postJson, runId } from "/page.js";

const ANSWER_BY_KEY = { y: "yes", n: "no", s: "skip" };

const skippedImages = new Set();

// These are the pictures that the server wants an answer for. The first is on the screen.
let questions = [];

// These are the questions that were answered or skipped on this page, newest last.
let answered = [];

const lessonsOfRun = () => JSON.parse(find("[data-taught]").dataset.taught);

// The lessons that wait for a refit come first, so that they override those of the run.
const knownLessons = () => [...stored("teach"), ...lessonsOfRun()];

const emptyLesson = (text) => ({ text, yes: [], no: [], boxes: [] });
const named = (lessons, text) => lessons.find((it) => conceptKey(it.text) === conceptKey(text));
const lessonFor = (text) => named(knownLessons(), text) ?? emptyLesson(text);

// A lesson that is back where it started is no edit any more.
function saveLesson(lesson) {
  const original = named(lessonsOfRun(), lesson.text) ?? emptyLesson(lesson.text);
  const isUnchanged = ["yes", "no", "boxes"].every((part) => isSame(lesson[part], original[part]));

  if (isUnchanged) removeEdit("teach", lesson);
  else addEdit("teach", lesson);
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

  saveLesson(lesson);
}

// Makes a line of a list, whose button takes back what the line says.
function removableLine(text, remove) {
  const line = element("li");
  const button = element("button", { textContent: "Remove", ariaLabel: `Remove ${text}` });
  button.addEventListener("click", remove);

  line.append(element("span", { textContent: text }), button);
  return line;
}

function drawExamples(lesson) {
  const fileName = (image) => image.split(/[\\/]/).pop();
  const boxLine = (box) => {
    const boxes = lesson.boxes.filter((other) => other !== box);
    const text = `A box in ${fileName(box.image)}, at ${box.edges.join(", ")}`;
    return removableLine(text, () => saveLesson({ ...lesson, boxes }));
  };
  const answerLines = (answer) => {
    const line = (image) => {
      return removableLine(`${fileName(image)}: ${answer}`, () => recordAnswer(image, null));
    };
    return lesson[answer].map(line);
  };

  const lines = [...answerLines("yes"), ...answerLines("no")];
  find("#drawn-boxes").replaceChildren(...lesson.boxes.map(boxLine));
  find("#given ul").replaceChildren(...lines);
  find("#given").hidden = !lines.length;
}

function draw() {
  const lesson = lessonFor(typedConcept());
  const { text, yes, no, boxes } = lesson;
  drawExamples(lesson);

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
function describeQuality({ auroc, used, random_examples: drawn }) {
  if (!drawn) {
    return "The concept needs five pictures that show it, so a refit would not use it yet.";
  }

  const sample = `${drawn[0]} with it and ${drawn[1]} without`;
  if (auroc === null) {
    return `Not graded yet: the pictures drawn at random are ${sample}. A refit will use it.`;
  }

  const grade =
    `On pictures drawn at random, ${sample}, the concept's AUROC is ${auroc.toFixed(2)}, ` +
    "where 0.5 is chance and 1 is perfect";
  return used ? `${grade}.` : `${grade}, so a refit would not use the concept yet.`;
}

async function fetchQuestions() {
  const lesson = currentLesson();
  const address = `/api/teach/next?skipped=${skippedImages.size}`;
  const { quality, unsure, round } = await postJson(address, lesson);

  // The user may have named another concept, or taken an answer back, while the server worked.
  if (questions.length) return;
  if (!isSame(lesson, currentLesson())) return fetchQuestions();

  questions = unsure.filter(({ image }) => !skippedImages.has(image)).slice(0, round);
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
  find("#undo-answer").disabled = !answered.length;
  find("#question").focus();
}

function answerQuestion(answer) {
  if (!questions.length) return;

  const question = questions.shift();
  answered.push(question);
  if (answer === "skip") skippedImages.add(question.image);
  else recordAnswer(question.image, answer);

  return showNextQuestion();
}

// Takes the last answer back, and asks its question again.
function undoAnswer() {
  const question = answered.pop();
  if (!question) return;

  skippedImages.delete(question.image);
  recordAnswer(question.image, null);
  questions = [question, ...questions.filter(({ image }) => image !== question.image)];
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
    answered = [];
    skippedImages.clear();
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
  on("click", "#undo-answer", undoAnswer);
  on("keydown", "#question", (_, { key, ctrlKey, metaKey }) => {
    if (ctrlKey || metaKey) return;
    if (key.toLowerCase() === "u") return undoAnswer();

    const answer = ANSWER_BY_KEY[key.toLowerCase()];
    if (answer) return answerQuestion(answer);
  });

  document.addEventListener("redrawn", draw);
  draw();
}
