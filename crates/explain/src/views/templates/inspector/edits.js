// The edits that wait for a refit. The browser keeps them, under their run's name.

import { edges } from "/box.js";
import { ask, element, on, run, say, show } from "/page.js";

const TYPED = ["exclude", "add", "names"];
const PICKED = {
  ignore: (id) => `Ignore the mark ${id}`,
  boxes: ({ image }) => `Ignore the mark in the box on ${image}`,
  relabel: ({ image, label }) => `Label ${image} as ${label}`,
  leave_out: (image) => `Leave out ${image}`,
};

const key = `edits ${run}`;
const stored = () => JSON.parse(localStorage.getItem(key)) ?? {};
const store = (changes) => localStorage.setItem(key, JSON.stringify({ ...stored(), ...changes }));
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const lines = (text) => (text ?? "").split("\n").map((line) => line.trim()).filter(Boolean);
const form = document.querySelector("#refit");
// What this tab shows, which another tab may have left behind.
let picked = stored();

function pick(kind, edit, isWanted = true) {
  const isReplaced = (other) => same(other, edit) || (kind === "relabel" && other.image === edit.image);
  const edited = (all) => [...(all[kind] ?? []).filter((other) => !isReplaced(other)), ...(isWanted ? [edit] : [])];
  store({ [kind]: edited(stored()) });
  picked = { ...picked, [kind]: edited(picked) };
  draw();
  if (!form) say(isWanted ? "Noted. " : "Taken back. ", element("a", { href: "/fix", textContent: "Refit on the Fix page." }));
}

function editOf({ dataset: { edit, id, image, label } }) {
  return edit === "relabel" ? { image, label } : (id ?? image);
}

function draw() {
  for (const button of document.querySelectorAll("[data-edit]")) {
    button.ariaPressed = (picked[button.dataset.edit] ?? []).some((edit) => same(edit, editOf(button)));
  }
  const row = (kind, edit) => {
    const item = element("li", { textContent: PICKED[kind](edit) });
    item.append(element("button", { type: "button", textContent: "Remove", onclick: () => pick(kind, edit, false) }));
    return item;
  };
  document.querySelector("#pending")?.replaceChildren(...Object.keys(PICKED).flatMap((kind) => (picked[kind] ?? []).map((edit) => row(kind, edit))));
}

function addLine(name, line) {
  const field = form.elements[name];
  if (!field || !line || lines(field.value).some((typed) => typed === line.trim())) return;
  field.value = [...lines(field.value), line].join("\n");
  store({ [name]: field.value });
}

function shownEdits() {
  const typed = TYPED.map((name) => [name, lines(form.elements[name]?.value)]);
  return Object.fromEntries([...typed, ...Object.keys(PICKED).map((kind) => [kind, picked[kind] ?? []])]);
}

async function work(button, message, address, body) {
  say(message);
  button.disabled = true;
  try {
    const { draft } = await (await ask(address, { method: "POST", body: JSON.stringify(body) })).json();
    store({ draft: draft.id });
    await show([["draft", draft.id]]);
  } finally {
    button.disabled = false;
  }
}

// Not through JSON, since the server orders an object's keys its own way.
const flat = (edit) => (typeof edit === "string" ? edit : Object.entries(edit).sort().join());

function openForm() {
  for (const name of TYPED) if (form.elements[name]) form.elements[name].value = picked[name] ?? "";
  for (const name of ["exclude", "names"]) addLine(name, form.dataset[name]);
  const draft = new URLSearchParams(location.search).get("draft") ?? picked.draft ?? "";
  if (location.search !== (draft && `?draft=${draft}`)) show([["draft", draft]]).catch((error) => say(error.message));
}

on("click", "[data-edit]", (button) => {
  const { edit, then } = button.dataset;
  pick(edit, editOf(button), Boolean(then) || button.ariaPressed !== "true");
  if (then) location.assign(then);
});
on("submit", "#relabel", (form, event) => {
  event.preventDefault();
  pick("relabel", { image: form.dataset.image, label: form.elements.label.value });
});
on("submit", "#box", (form, event) => {
  event.preventDefault();
  pick("boxes", { image: form.dataset.image, edges: edges() });
  location.assign("/fix");
});
on("input", "#refit textarea", (field) => store({ [field.name]: field.value }));

function banFound(field) {
  addLine("exclude", field.value.trim());
  field.value = "";
}
on("change", "#find", banFound);
on("keydown", "#find", (field, event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  banFound(field);
});
on("click", "#clear", () => {
  localStorage.removeItem(key);
  location.assign("/fix");
});
on("submit", "#refit", async (_, event) => {
  event.preventDefault();
  await work(form.querySelector(".primary"), "Refitting…", "/api/refit", shownEdits());
  if (!form.contains(document.activeElement) || document.activeElement.matches("button")) document.querySelector("#save")?.focus();
});
on("click", "#save", (button) => {
  const edits = JSON.parse(document.querySelector("#result").dataset.edits);
  const isShown = Object.entries(shownEdits()).every(([kind, shown]) => same(shown.map(flat), edits[kind].map(flat)));
  if (!isShown) throw new Error("Nothing was saved: the edits above are not those of this result. Refit first.");
  return work(button, "Fitting the baselines and saving…", "/api/save", { edits });
});
// A page that comes back from the browser's history has missed what was picked since.
addEventListener("pageshow", (event) => event.persisted && location.reload());

if (form) openForm();
draw();
