// The page that asks about one picture at a time.

import { answer, isIdle } from "/answers.js";
import { find, on, postJson, queryValue, refreshPage, showPage, showStatus } from "/page.js";

// The page asks for news this many milliseconds apart, and sooner while the server is working.
const IDLE_INTERVAL = 3000;
const BUSY_INTERVAL = 400;

let timer = null;

function label(name) {
  // Until a large picture has loaded, the browser goes on showing the one before it.
  if (!find("#shown").complete) return;

  const { picture, split } = find("#next").dataset;

  // If the focus stayed on a class's button, Enter would press that and not accept the next guess.
  find("#next").focus({ preventScroll: true });
  return answer([{ picture: Number(picture), before: null, after: { label: name, split } }]);
}

async function askForNews() {
  if (document.hidden || !isIdle()) return scheduleNews();
  await refreshPage({ quiet: true }).catch((error) => showStatus(error.message));
}

function scheduleNews() {
  const isBusy = find(".desk").dataset.busy === "true";
  clearTimeout(timer);
  timer = setTimeout(askForNews, isBusy ? BUSY_INTERVAL : IDLE_INTERVAL);
}

async function train(button) {
  const labelledCount = find("#labelled").textContent;
  button.disabled = true;
  const training = postJson("/api/label/train", null);
  setTimeout(askForNews, BUSY_INTERVAL);

  try {
    await training;
  } finally {
    button.disabled = false;
  }

  // A user who has gone on labelling is not taken away, and gets a link on the page.
  if (find("#labelled").textContent === labelledCount) location.assign("/images");
}

if (find(".desk")) {
  on("click", "[data-label]", (button) => label(button.dataset.label));
  on("click", "#skip", () => label(null));
  on("click", "#undo", () => find("#next, #none").focus({ preventScroll: true }));
  on("click", "#train", train);

  document.addEventListener("redrawn", scheduleNews);
  document.addEventListener("visibilitychange", askForNews);

  // The server gives each tab pictures of its own. A reload keeps the name that is in the
  // address, but a copy of the tab must not.
  const isReload = performance.getEntriesByType("navigation")[0]?.type === "reload";
  const tab = (isReload && queryValue("tab")) || Math.random().toString(36).slice(2);
  showPage([["tab", tab]]).catch((error) => showStatus(error.message));
}
