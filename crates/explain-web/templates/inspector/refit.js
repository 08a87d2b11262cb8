// The Fix page refits the model with the edits that are waiting, and saves the result.
//
// A refit that is not saved yet is called a draft. The page saves a draft only while that draft's
// edits are the ones on the screen.

import { TYPED_KINDS, addEdit, clearEdits, pendingEdits } from "/edits.js";
import { store, stored, storedList } from "/edits.js";
import { find, on, postJson, showPage, showStatus } from "/page.js";

const form = find("#refit");

// This is when the result on the screen was made or saved.
let shownDraftTime = stored("draftTime");

// Writes a value as JSON with its keys sorted, because the server orders keys its own way.
function canonicalJson(value) {
  const sortKeys = (_, part) => (part?.constructor === Object ? Object.entries(part).sort() : part);
  return JSON.stringify(value, sortKeys);
}

function isResultCurrent() {
  const editsOfResult = JSON.parse(find("#result").dataset.edits);
  return canonicalJson(editsOfResult) === canonicalJson(pendingEdits());
}

function draw() {
  for (const kind of TYPED_KINDS) {
    const field = form.elements[kind];
    if (field && field.value !== stored(kind)) field.value = stored(kind);
  }

  find("#result")?.classList.toggle("stale", !isResultCurrent());
}

// The user can type before this script has loaded, and `draw` would overwrite that text.
function keepEarlyTyping() {
  const typedByKind = {};
  for (const kind of TYPED_KINDS) {
    const typed = form.elements[kind]?.value;
    if (typed) typedByKind[kind] = [...storedList(kind), typed].join("\n");
  }

  if (Object.keys(typedByKind).length) store(typedByKind);
}

// Posts a slow request with its button disabled, and shows the draft that comes back.
async function requestDraft({ button, message, address, body }) {
  showStatus(message);
  button.disabled = true;
  try {
    const { draft } = await postJson(address, body);
    // Saving leaves the draft's id as it was, so other tabs also go by the time.
    store({ draft: draft.id, draftTime: Date.now() });
    shownDraftTime = stored("draftTime");
    await showPage([["draft", draft.id]]);
  } finally {
    button.disabled = false;
  }
}

// The server goes on with a refit when the user leaves the page. So the page notes which edits it
// asked for, and asks for them again when it is next opened.
async function refit(edits, address = "/api/refit") {
  store({ asked: edits });
  try {
    const button = find("#refit .primary");
    await requestDraft({ button, message: "Refitting…", address, body: edits });
  } catch (error) {
    // Leaving the page also ends the request unanswered, and then the note must stay.
    if (!error.isUnanswered) store({ asked: null });
    throw error;
  }
  store({ asked: null });

  const focused = document.activeElement;
  const isTyping = form.contains(focused) && !focused.matches("button");
  if (!isTyping) find("#save")?.focus();
}

async function save(button) {
  if (!isResultCurrent()) {
    throw new Error(
      "Nothing was saved: you have changed the edits since this result. Refit first.",
    );
  }

  const message = "Fitting the baselines and saving…";
  await requestDraft({ button, message, address: "/api/save", body: { edits: pendingEdits() } });
  find("#saved")?.focus();
}

function banSearchedConcept(field) {
  const text = field.value.trim();
  if (text) addEdit("exclude", text);

  field.value = "";
}

// Adds a line such as "3: " for the user to complete, unless that pattern has a line already.
function startNamingPattern(lineStart) {
  const lines = storedList("names");
  const hasLine = lines.some((line) => line.startsWith(lineStart.trim()));
  if (!hasLine) store({ names: [...lines, lineStart].join("\n") });

  form.elements.names.focus();
}

// A concept's page links here with that concept to ban, or with that pattern to name.
function applyEditFromLink() {
  const { exclude, names } = form.dataset;

  if (exclude) addEdit("exclude", exclude);
  if (names) startNamingPattern(names);
}

// Starts the refit that the address asks for, waits for one that is running, or shows the last.
async function resume() {
  const query = new URLSearchParams(location.search);
  if (query.has("refit")) return refit(pendingEdits());
  if (stored("asked")) return refit(stored("asked"), "/api/refit?again=true");

  const draft = query.get("draft") ?? stored("draft");
  const wantedQuery = draft ? `?draft=${draft}` : "";
  if (location.search !== wantedQuery) return showPage([["draft", draft]]);
}

// The tabs share their edits, so each must show the result that any of them has made or saved last.
function followOtherTab() {
  if (stored("draftTime") === shownDraftTime) return;

  shownDraftTime = stored("draftTime");
  showPage([["draft", stored("draft")]]).catch((error) => showStatus(error.message));
}

if (form) {
  addEventListener("storage", followOtherTab);
  addEventListener("pageshow", followOtherTab);

  on("input", "#refit textarea", (field) => store({ [field.name]: field.value }));

  on("change", "#find", banSearchedConcept);
  on("keydown", "#find", (field, event) => {
    if (event.key !== "Enter") return;

    // Enter would otherwise submit the form, and so start a refit.
    event.preventDefault();
    banSearchedConcept(field);
  });

  on("click", "#clear", () => {
    clearEdits();
    location.assign("/fix");
  });
  on("submit", "#refit", (_, event) => {
    event.preventDefault();
    return refit(pendingEdits());
  });
  on("click", "#save", save);
  document.addEventListener("redrawn", draw);

  keepEarlyTyping();
  draw();
  applyEditFromLink();
  resume().catch((error) => showStatus(error.message));
}
