// Sends answers to the server, and remembers this tab's answers so that they can be undone.
//
// A change has a picture's id, with its entry in the table `before` and `after`. An entry has a
// label and a split. The server refuses a change whose `before` is no longer true.

import { find, on, postJson, queryValue, refreshPage, runId, showStatus } from "/page.js";

const STORAGE_KEY = `answers ${runId}`;
const MAX_UNDONE = 200;
const REFUSED = 400;

const readHistory = () => JSON.parse(sessionStorage.getItem(STORAGE_KEY)) ?? [];

function writeHistory(history) {
  sessionStorage.setItem(STORAGE_KEY, JSON.stringify(history.slice(-MAX_UNDONE)));
}

// While an answer is on its way, the screen still shows the picture that it was for.
let isSending = false;

export const isIdle = () => !isSending;

// Says what was done last, on the page if it has a place for that.
function confirm(text) {
  const place = find("#last");
  if (place) place.textContent = text;
  else showStatus(text);
}

// Saves the changes, and shows what comes next. `onSaved` runs once they are on the disk.
async function send(changes, onSaved) {
  if (isSending) return;

  isSending = true;
  try {
    showStatus();
    await postJson(`/api/label/answers?tab=${queryValue("tab")}`, changes);
    onSaved();
  } finally {
    // After a refusal too, the page must catch up with whatever has changed.
    await refreshPage({ quiet: true }).finally(() => {
      isSending = false;
    });
  }
}

function describe(changes) {
  const { label } = changes[0].after;
  if (label === null) return "skipped";
  return changes.length === 1 ? `“${label}”` : `${changes.length} pictures as “${label}”`;
}

export function answer(changes) {
  return send(changes, () => {
    writeHistory([...readHistory(), changes]);
    confirm(`Saved: ${describe(changes)}.`);
  });
}

on("click", "#undo", async () => {
  const history = readHistory();
  const changes = history.pop();
  if (!changes) return showStatus("This tab has nothing to undo.");

  const reversed = ({ picture, before, after }) => ({ picture, before: after, after: before });
  try {
    await send(changes.map(reversed), () => {
      writeHistory(history);
      confirm(`Undone: ${describe(changes)}.`);
    });
  } catch (error) {
    // An answer that has been changed elsewhere can never be undone, and would block earlier ones.
    if (error.status === REFUSED) writeHistory(history);
    throw error;
  }
});

on("click", "[data-restore]", async (button) => {
  await postJson("/api/label/lost", button.dataset.restore === "true");
  await refreshPage();
});

// Keeps the earlier answers undoable when their class gets another name.
export function renameInHistory(oldName, name) {
  const history = readHistory();
  for (const { before, after } of history.flat()) {
    for (const entry of [before, after]) {
      if (entry?.label === oldName) entry.label = name;
    }
  }
  writeHistory(history);
}
