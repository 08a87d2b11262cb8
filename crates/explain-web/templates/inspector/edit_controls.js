// The buttons and menus that make edits, and the lists that show the edits which are waiting.

import { addEdit, isSame, isTyped, pendingEdits, removeEdit, stored } from "/edits.js";
import { element, find, findAll, on, showStatus } from "/page.js";

const DESCRIBE_BY_KIND = {
  exclude: (text) => `Ban “${text}”`,
  add: (text) => `Add “${text}”`,
  names: (line) => `Name pattern ${line}`,
  ignore: (id) => `Ignore the finding ${id}`,
  boxes: ({ image }) => `Ignore the mark in the box on ${image}`,
  relabel: ({ image, label }) => `Label ${image} as ${label}`,
  leave_out: (image) => `Leave out ${image}`,
  teach: ({ text, yes, no, boxes }) => {
    const pictureCount = yes.length + no.length + boxes.length;
    return `Teach “${text}” from ${pictureCount} pictures`;
  },
  undo: (fix) => `Undo: ${fix}`,
};

// Returns the edit that a button stands for, which the server wrote in its data attributes.
function editOf(button) {
  const { edit: kind, id, image, label, edges } = button.dataset;

  if (kind === "boxes") return { image, edges: edges.split(",").map(Number) };
  if (kind === "relabel") return { image, label };
  return id ?? image;
}

// The subject is a picture's name, a concept's text, or a pattern's number with a colon.
function concerns({ kind, edit }, subject) {
  if (kind === "names") return `${edit.split(":")[0]}:` === subject;
  return [edit, edit.image, edit.text].includes(subject);
}

function listItemFor({ kind, edit }) {
  const item = element("li", { textContent: DESCRIBE_BY_KIND[kind](edit) });
  const onclick = () => removeEdit(kind, edit);

  item.append(element("button", { type: "button", textContent: "Remove", onclick }));
  return item;
}

// The page of a picture or a concept lists the edits that concern it. The Fix page lists all the
// edits except the typed ones, which it shows in its text fields.
function drawPendingList(list, entries) {
  const subject = list.dataset.about;
  const belongs = (entry) => (subject ? concerns(entry, subject) : !isTyped(entry.kind));

  list.replaceChildren(...entries.filter(belongs).map(listItemFor));
}

// The link to the Fix page shows how many edits are waiting, or that a refit is running.
function drawBadge(editCount) {
  const link = find("nav [href='/fix']");
  if (link) link.dataset.count = stored("asked") ? "running" : editCount || "";
}

// Each menu shows the new label that is waiting, or else the label that the run has.
function drawLabelMenus(form) {
  const ofPicture = stored("relabel").filter(({ image }) => image === form.dataset.image);
  const newLabels = ofPicture.map(({ label }) => label);

  for (const menu of form.querySelectorAll("select")) {
    const options = [...menu.options];
    const waiting = options.find((option) => newLabels.includes(option.value));
    const current = options.find((option) => option.defaultSelected);
    menu.value = (waiting ?? current).value;
  }
}

function draw() {
  for (const button of findAll("[data-edit]")) {
    const waiting = stored(button.dataset.edit);
    button.ariaPressed = waiting.some((edit) => isSame(edit, editOf(button)));
  }

  const byKind = Object.entries(pendingEdits());
  const entries = byKind.flatMap(([kind, edits]) => edits.map((edit) => ({ kind, edit })));
  for (const list of findAll("#pending")) drawPendingList(list, entries);
  drawBadge(entries.length);

  findAll("#relabel").forEach(drawLabelMenus);
}

// The Fix page lists each edit as it is made, so it needs no message.
function acknowledge(wasAdded) {
  if (find("#refit")) return;

  const link = element("a", { href: "/fix", textContent: "Refit on the Fix page." });
  showStatus(wasAdded ? "The edit is noted. " : "The edit is taken back. ", link);
}

// A button switches its edit on and off. One that leads to another page always switches it on.
on("click", "[data-edit]", (button) => {
  const { edit: kind, then: nextPage } = button.dataset;
  const isAdding = Boolean(nextPage) || button.ariaPressed !== "true";

  if (isAdding) addEdit(kind, editOf(button));
  else removeEdit(kind, editOf(button));

  if (nextPage) location.assign(nextPage);
  else acknowledge(isAdding);
});

on("submit", "#relabel", (form, event) => {
  event.preventDefault();

  // Storing an edit redraws the menus, so all the choices are read first.
  const choices = [...form.querySelectorAll("select")].map((menu) => menu.selectedOptions[0]);
  for (const choice of choices) {
    const edit = { image: form.dataset.image, label: choice.value };
    if (choice.defaultSelected) removeEdit("relabel", edit);
    else addEdit("relabel", edit);
  }

  acknowledge(choices.some((choice) => !choice.defaultSelected));
});

document.addEventListener("redrawn", draw);
