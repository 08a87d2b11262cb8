// The helpers that the scripts of the inspector and of the labelling pages share.
//
// The server computes every number. When a control changes, `showPage` fetches the page again with
// a new query, and copies what differs into the page on the screen.

export const runId = document.querySelector("[data-run]").dataset.run;

export const find = (selector) => document.querySelector(selector);
export const findAll = (selector) => [...document.querySelectorAll(selector)];

export function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

// Shows a message at the foot of the window. With no arguments, it hides the message.
export function showStatus(...parts) {
  find("#status").replaceChildren(...parts.filter(Boolean));
}

// Tells the other scripts to bring their parts of the page up to date.
export function announceRedraw() {
  document.dispatchEvent(new Event("redrawn"));
}

// Handles an event on any element that matches `selector`, even one that is added later. A null
// selector matches every element. An error that the handler throws is shown to the user.
export function on(type, selector, handle) {
  document.addEventListener(type, async (event) => {
    const target = selector ? event.target.closest?.(selector) : event.target;
    if (!target) return;

    try {
      await handle(target, event);
    } catch (error) {
      showStatus(error.message);
    }
  });
}

on("click", "#dismiss", () => showStatus());
on("keydown", null, (_, event) => {
  if (event.key === "Escape") showStatus();
});

function parseHtml(html) {
  return new DOMParser().parseFromString(html, "text/html");
}

// Returns the message of a failed request, which the server sends as JSON or as an error page.
async function errorMessageOf(response) {
  const text = await response.text();
  if (response.headers.get("content-type") === "application/json") return JSON.parse(text).error;

  return parseHtml(text).querySelector("main p")?.textContent ?? text;
}

// Sends a request to the server, and throws if it fails. The request names this page's run, so a
// server that has since been started on another run refuses it.
export async function request(address, options) {
  const url = new URL(address, location);
  url.searchParams.set("run", runId);

  let response;
  try {
    response = await fetch(url, options);
  } catch {
    const error = new Error("The server does not answer. Is explain still running?");
    error.isUnanswered = true;
    throw error;
  }

  if (!response.ok) {
    throw Object.assign(new Error(await errorMessageOf(response)), { status: response.status });
  }
  return response;
}

// Posts a value as JSON, and returns the JSON that comes back.
export async function postJson(address, value) {
  const response = await request(address, { method: "POST", body: JSON.stringify(value) });
  return response.json();
}

function copyAttributes(from, to) {
  for (const { name } of [...to.attributes]) {
    if (!from.hasAttribute(name)) to.removeAttribute(name);
  }
  for (const { name, value } of from.attributes) {
    if (to.getAttribute(name) !== value) to.setAttribute(name, value);
  }
}

function copyChildren(from, to) {
  while (to.childNodes.length > from.childNodes.length) to.lastChild.remove();

  from.childNodes.forEach((child, index) => {
    const counterpart = to.childNodes[index];
    if (counterpart) copyNode(child, counterpart);
    else to.append(child.cloneNode(true));
  });
}

// A control's current state is not among its attributes. The field that the user is typing in is
// left alone.
function copyControlState(from, to) {
  if (to.type === "checkbox") {
    to.checked = from.defaultChecked;
  } else if (to.matches("input, select, textarea") && to !== document.activeElement) {
    to.value = from.value;
  }
}

// A browser goes on showing an image's old picture until the new one has loaded. In a list, that
// would show one picture with another's caption and controls.
function isAnotherPicture(from, to) {
  return from.matches?.(".tile img") && from.getAttribute("src") !== to.getAttribute("src");
}

// Makes the node `to` look like `from`. Nodes are changed in place where possible, so that the
// focus and a drag in progress survive. An element marked `data-keep` belongs to a script.
function copyNode(from, to) {
  if (from.nodeName !== to.nodeName || isAnotherPicture(from, to)) {
    to.replaceWith(from.cloneNode(true));
  } else if (from.nodeType !== Node.ELEMENT_NODE) {
    to.nodeValue = from.nodeValue;
  } else if (!to.matches("[data-keep]")) {
    copyAttributes(from, to);
    copyChildren(from, to);
    copyControlState(from, to);
  }
}

// The token must not stay in the address bar. The run's id goes too, so that a reload shows
// whichever run is being served.
function tidyAddress() {
  const url = new URL(location);
  url.searchParams.delete("run");
  url.searchParams.delete("token");
  history.replaceState(null, "", url);
}

tidyAddress();

// This is the last page that the server gave. The controls return to it if a change fails.
let lastGood = { query: location.search, main: find("main").cloneNode(true) };

// Answers can arrive out of order, and only that of the latest request is shown.
let requestCount = 0;

// Shows this page with another query, given as pairs of a name and a value. A redraw that the user
// did not ask for is `quiet`, and leaves any message where it is.
export async function showPage(pairs, { quiet = false } = {}) {
  requestCount += 1;
  const requestNumber = requestCount;
  const isLatest = () => requestNumber === requestCount;

  const query = new URLSearchParams([...pairs].filter(([, value]) => value !== ""));
  const address = location.pathname + (query.size ? `?${query}` : "");
  history.replaceState(null, "", address);

  const main = find("main");
  main.ariaBusy = true;
  try {
    const response = await request(address);
    const page = parseHtml(await response.text());
    if (!isLatest()) return;

    lastGood = { query: location.search, main: page.querySelector("main") };
    copyNode(lastGood.main, main);
    document.title = page.title;
    if (!quiet) showStatus();
  } catch (error) {
    if (!isLatest()) return;

    history.replaceState(null, "", location.pathname + lastGood.query);
    copyNode(lastGood.main, main);
    throw error;
  } finally {
    if (isLatest()) {
      main.ariaBusy = null;
      announceRedraw();
    }
  }
}

// A new page would have to load its scripts again, behind all the pictures that were found.
on("submit", ".search", (form, event) => {
  event.preventDefault();
  showStatus("Searching…");
  return showPage(new FormData(form));
});

// Shows this page again, as the server has it now.
export function refreshPage(options) {
  return showPage(new URLSearchParams(location.search), options);
}

// Returns one value of the page's query, or an empty text if it has none of that name.
export function queryValue(name) {
  return new URLSearchParams(location.search).get(name) ?? "";
}
