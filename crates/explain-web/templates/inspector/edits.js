// Stores the edits that wait for a refit, such as a banned concept or a corrected label.
//
// The browser keeps them under the run's id, so every tab shows the same edits, and they outlast
// a restart of the server.

import { announceRedraw, find, runId } from "/page.js";

// The user types these kinds of edit on the Fix page, so each kind is stored as lines of text.
export const TYPED_KINDS = ["exclude", "add", "names"];

// The user picks these kinds with buttons, so each kind is stored as a list.
const PICKED_KINDS = ["ignore", "boxes", "relabel", "leave_out", "teach", "undo"];

const STORAGE_KEY = `edits ${runId}`;

export const isTyped = (kind) => TYPED_KINDS.includes(kind);
export const isSame = (a, b) => JSON.stringify(a) === JSON.stringify(b);

// The server takes two names for one concept if they differ only in capitals or spacing.
export const conceptKey = (text) => text.trim().split(/\s+/).join(" ").toLowerCase();

function readAll() {
  return JSON.parse(localStorage.getItem(STORAGE_KEY)) ?? {};
}

// Returns what is stored under a name: a kind of edit, or a note that a page left for itself.
export function stored(name) {
  const nothing = PICKED_KINDS.includes(name) ? [] : "";
  return readAll()[name] ?? nothing;
}

export function store(changes) {
  localStorage.setItem(STORAGE_KEY, JSON.stringify({ ...readAll(), ...changes }));
  announceRedraw();
}

export function clearEdits() {
  localStorage.removeItem(STORAGE_KEY);
}

// Returns the stored edits of one kind as a list.
export function storedList(kind) {
  if (!isTyped(kind)) return stored(kind);

  const lines = stored(kind).split("\n");
  return lines.map((line) => line.trim()).filter(Boolean);
}

// Returns all the edits, in the form that the server takes.
export function pendingEdits() {
  const edits = {};
  for (const kind of [...TYPED_KINDS, ...PICKED_KINDS]) edits[kind] = storedList(kind);

  // A pattern's number that has no name after it yet is not an edit.
  edits.names = edits.names.filter((line) => !/^\d+:$/.test(line));
  return edits;
}

// Returns the head that chooses this class. Only the pages that offer new labels list the heads.
// The other pages can only remove a label, and for that the class's name is enough.
function headOf(className) {
  const heads = find("[data-heads]")?.dataset.heads;
  if (!heads) return className;

  return JSON.parse(heads).findIndex((classes) => classes.includes(className));
}

// Two edits with the same subject contradict each other, so the later one replaces the earlier.
// A picture has one true class for each head, and a taught concept has one set of examples.
function subjectOf(kind, edit) {
  if (kind === "relabel") return [edit.image, headOf(edit.label)];
  if (kind === "teach") return conceptKey(edit.text);
  return edit;
}

function storeList(kind, edits) {
  store({ [kind]: isTyped(kind) ? edits.join("\n") : edits });
}

function editsOnOtherSubjects(kind, edit) {
  const subject = subjectOf(kind, edit);
  return storedList(kind).filter((other) => !isSame(subjectOf(kind, other), subject));
}

export function addEdit(kind, edit) {
  storeList(kind, [...editsOnOtherSubjects(kind, edit), edit]);
}

export function removeEdit(kind, edit) {
  storeList(kind, editsOnOtherSubjects(kind, edit));
}

// Another tab has changed the edits.
addEventListener("storage", announceRedraw);

// A page that comes back from the browser's history has missed the edits that were made since.
addEventListener("pageshow", announceRedraw);
