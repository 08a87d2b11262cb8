// The server computes every number. This asks it for the page again, and copies what changed.

export const run = document.querySelector("[data-run]").dataset.run;
export const say = (...parts) => document.querySelector("#status").replaceChildren(...parts.filter(Boolean));
export const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
export const redrawn = () => document.dispatchEvent(new Event("redrawn"));
const parse = (html) => new DOMParser().parseFromString(html, "text/html");
let latest = 0;

// A page's own address need not name its run, and then a reload shows whichever is served.
const opened = new URL(location);
for (const name of ["run", "token"]) opened.searchParams.delete(name);
history.replaceState(null, "", opened);

// Each request names this page's run, so that a server with another one refuses it.
export async function ask(address, options) {
  const url = new URL(address, location);
  url.searchParams.set("run", run);
  const response = await fetch(url, options).catch(() => {
    throw Object.assign(new Error("The server does not answer. Is explain serve still running?"), { isUnanswered: true });
  });
  if (response.ok) return response;
  const text = await response.text();
  const isJson = response.headers.get("content-type") === "application/json";
  throw new Error(isJson ? JSON.parse(text).error : parse(text).querySelector("main p")?.textContent ?? text);
}

// Keeps the nodes that stay, so that the focus and a drag in progress do too.
function copy(from, to) {
  if (from.nodeName !== to.nodeName) return to.replaceWith(from.cloneNode(true));
  if (to.matches?.("[data-keep]")) return;
  if (!from.attributes) return void (to.nodeValue = from.nodeValue);
  for (const { name } of [...to.attributes]) if (!from.hasAttribute(name)) to.removeAttribute(name);
  for (const { name, value } of from.attributes) if (to.getAttribute(name) !== value) to.setAttribute(name, value);
  while (to.childNodes.length > from.childNodes.length) to.lastChild.remove();
  from.childNodes.forEach((child, index) =>
    to.childNodes[index] ? copy(child, to.childNodes[index]) : to.append(child.cloneNode(true)),
  );
  if (to.type === "checkbox") to.checked = from.defaultChecked;
  else if (to.matches("input, select, textarea") && to !== document.activeElement) to.value = from.value;
}

// What the server last gave, to which the controls return if a change fails.
let [shown, last] = [location.search, document.querySelector("main").cloneNode(true)];

export async function show(query) {
  const turn = ++latest;
  const kept = new URLSearchParams([...query].filter(([, value]) => value !== ""));
  const address = location.pathname + (kept.size ? `?${kept}` : "");
  history.replaceState(null, "", address);
  const main = document.querySelector("main");
  main.ariaBusy = true;
  try {
    const page = parse(await (await ask(address)).text());
    if (turn !== latest) return;
    last = page.querySelector("main");
    copy(last, main);
    [document.title, shown] = [page.title, location.search];
    say();
  } catch (error) {
    if (turn !== latest) return;
    history.replaceState(null, "", location.pathname + shown);
    copy(last, main);
    throw error;
  } finally {
    if (turn === latest) {
      main.ariaBusy = null;
      redrawn();
    }
  }
}

export function on(type, selector, act) {
  document.addEventListener(type, async (event) => {
    const target = selector ? event.target.closest?.(selector) : event.target;
    try {
      if (target) await act(target, event);
    } catch (error) {
      say(error.message);
    }
  });
}
