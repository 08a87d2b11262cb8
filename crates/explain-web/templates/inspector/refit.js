// The Fix page: it refits with the pending edits, and saves only what it shows.

import { TYPED, clear, edits, lines, pending, pick, store } from "/edits.js";
import { ask, on, say, show } from "/page.js";

const form = document.querySelector("#refit");
const find = (selector) => document.querySelector(selector);
// The server orders an object's keys its own way.
const flat = (value) => JSON.stringify(value, (_, part) => (part?.constructor === Object ? Object.entries(part).sort() : part));
const isShown = () => flat(JSON.parse(find("#result").dataset.edits)) === flat(edits());

function draw() {
  for (const name of Object.keys(TYPED)) {
    const field = form.elements[name];
    if (field && field.value !== pending(name)) field.value = pending(name);
  }
  find("#result")?.classList.toggle("stale", !isShown());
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

// The server goes on when the page is left, so the page notes what it asked, and asks again when it returns.
async function refit(asked, query = "") {
  store({ asked });
  try {
    await work(find("#refit .primary"), "Refitting…", `/api/refit${query}`, asked);
  } catch (error) {
    if (!error.isUnanswered) store({ asked: null });
    throw error;
  }
  store({ asked: null });
  if (!form.contains(document.activeElement) || document.activeElement.matches("button")) find("#save")?.focus();
}

function banFound(field) {
  if (field.value.trim()) pick("exclude", field.value.trim());
  field.value = "";
}

function open() {
  const { exclude, names } = form.dataset;
  if (exclude) pick("exclude", exclude);
  if (names && !lines(pending("names")).some((line) => line.startsWith(names.trim()))) store({ names: [...lines(pending("names")), names].join("\n") });
  draw();
  if (names) form.elements.names.focus();
  const query = new URLSearchParams(location.search);
  if (query.has("refit")) return refit(edits());
  if (pending("asked")) return refit(pending("asked"), "?again=true");
  const draft = query.get("draft") ?? pending("draft");
  if (location.search !== (draft && `?draft=${draft}`)) return show([["draft", draft]]);
}

if (form) {
  on("input", "#refit textarea", (field) => store({ [field.name]: field.value }));
  on("change", "#find", banFound);
  on("keydown", "#find", (field, event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    banFound(field);
  });
  on("click", "#clear", () => {
    clear();
    location.assign("/fix");
  });
  on("submit", "#refit", (_, event) => {
    event.preventDefault();
    return refit(edits());
  });
  on("click", "#save", async (button) => {
    if (!isShown()) throw new Error("Nothing was saved: the edits above are not those of this result. Refit first.");
    await work(button, "Fitting the baselines and saving…", "/api/save", { edits: edits() });
    find("#saved")?.focus();
  });
  document.addEventListener("redrawn", draw);
  open()?.catch((error) => say(error.message));
}
