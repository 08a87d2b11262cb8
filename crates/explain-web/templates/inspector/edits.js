// The edits that wait for a refit. The browser keeps them under their run's name, and every tab shows the same.

import { element, on, redrawn, run, say } from "/page.js";

export const TYPED = { exclude: (text) => `Ban “${text}”`, add: (text) => `Add “${text}”`, names: (line) => `Name pattern ${line}` };
const PICKED = {
  ignore: (id) => `Ignore the mark ${id}`,
  boxes: ({ image }) => `Ignore the mark in the box on ${image}`,
  relabel: ({ image, label }) => `Label ${image} as ${label}`,
  leave_out: (image) => `Leave out ${image}`,
  teach: ({ text, yes, no, boxes }) => `Teach “${text}” from ${yes.length + no.length + boxes.length} pictures`,
  undo: (fix) => `Undo: ${fix}`,
};

const key = `edits ${run}`;
const stored = () => JSON.parse(localStorage.getItem(key)) ?? {};
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
export const lines = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);
export const pending = (kind) => stored()[kind] ?? (kind in PICKED ? [] : "");
export const clear = () => localStorage.removeItem(key);

export function store(changes) {
  localStorage.setItem(key, JSON.stringify({ ...stored(), ...changes }));
  redrawn();
}

// A pattern's number with no name yet is no edit.
const listOf = (kind) => (kind in PICKED ? pending(kind) : lines(pending(kind)).filter((line) => kind !== "names" || !/^\d+:$/.test(line)));
export const edits = () => Object.fromEntries(Object.keys({ ...TYPED, ...PICKED }).map((kind) => [kind, listOf(kind)]));

// With several labels, a picture has an answer for each.
const question = ({ image, label }) => [image, document.querySelector("[data-several]") && label.replace(/^not /, "")];
const SUBJECT = { relabel: question, teach: ({ text }) => text };

export function pick(kind, edit, isWanted = true) {
  const subject = SUBJECT[kind] ?? ((whole) => whole);
  const others = (kind in PICKED ? pending(kind) : lines(pending(kind))).filter((other) => !same(subject(other), subject(edit)));
  const all = isWanted ? [...others, edit] : others;
  store({ [kind]: kind in PICKED ? all : all.join("\n") });
}

function tell(isWanted) {
  if (!document.querySelector("#refit")) say(isWanted ? "Noted. " : "Taken back. ", element("a", { href: "/fix", textContent: "Refit on the Fix page." }));
}

function editOf({ dataset: { edit, id, image, label, edges } }) {
  if (edit === "boxes") return { image, edges: edges.split(",").map(Number) };
  return edit === "relabel" ? { image, label } : (id ?? image);
}

// A page lists those that concern its picture or its concept. The Fix page has fields for the typed ones.
function drawPending(list) {
  const { about } = list.dataset;
  const isAbout = (kind, edit) => (kind === "names" ? `${edit.split(":")[0]}:` === about : [edit, edit.image, edit.text].includes(about));
  const row = ([kind, edit]) => {
    const item = element("li", { textContent: { ...TYPED, ...PICKED }[kind](edit) });
    item.append(element("button", { type: "button", textContent: "Remove", onclick: () => pick(kind, edit, false) }));
    return item;
  };
  const all = Object.entries(edits()).flatMap(([kind, some]) => some.map((edit) => [kind, edit]));
  list.replaceChildren(...all.filter(([kind, edit]) => (about ? isAbout(kind, edit) : kind in PICKED)).map(row));
}

function draw() {
  for (const button of document.querySelectorAll("[data-edit]")) {
    button.ariaPressed = pending(button.dataset.edit).some((edit) => same(edit, editOf(button)));
  }
  document.querySelectorAll("#pending").forEach(drawPending);
  const count = Object.values(edits()).flat().length;
  const link = document.querySelector("nav [href='/fix']");
  if (link) link.dataset.count = pending("asked") ? "running" : count || "";
  const form = document.querySelector("#relabel");
  if (!form) return;
  const offered = [...form.elements.label.options];
  const chosen = pending("relabel").find(({ image, label }) => image === form.dataset.image && offered.some(({ value }) => value === label));
  form.elements.label.value = chosen?.label ?? offered.find((option) => option.defaultSelected).value;
}

on("click", "[data-edit]", (button) => {
  const { edit, then } = button.dataset;
  const isWanted = Boolean(then) || button.ariaPressed !== "true";
  pick(edit, editOf(button), isWanted);
  if (then) location.assign(then);
  else tell(isWanted);
});
on("submit", "#relabel", (form, event) => {
  event.preventDefault();
  const [{ value, defaultSelected }] = form.elements.label.selectedOptions;
  pick("relabel", { image: form.dataset.image, label: value }, !defaultSelected);
  tell(!defaultSelected);
});
document.addEventListener("redrawn", draw);
addEventListener("storage", redrawn);
// A page that comes back from the browser's history has missed what was picked since.
addEventListener("pageshow", redrawn);
