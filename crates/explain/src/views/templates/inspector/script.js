// The server computes every number. This script asks it for the page again, and copies what changed.

const status = document.querySelector("#status");
const say = (message) => (status.textContent = message);
let latest = 0;

async function ask(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Error("The server does not answer. Is explain serve still running?");
  });
  if (response.ok) return response;
  const text = await response.text();
  const isJson = response.headers.get("content-type") === "application/json";
  throw new Error(isJson ? JSON.parse(text).error : parse(text).querySelector("main p")?.textContent ?? text);
}

const parse = (html) => new DOMParser().parseFromString(html, "text/html");

// Keeps the nodes that stay, so that the focus and a drag in progress do too.
function copy(from, to) {
  if (from.nodeName !== to.nodeName) return to.replaceWith(from.cloneNode(true));
  if (!from.attributes) return void (to.nodeValue = from.nodeValue);
  for (const { name } of [...to.attributes]) if (!from.hasAttribute(name)) to.removeAttribute(name);
  for (const { name, value } of from.attributes) if (to.getAttribute(name) !== value) to.setAttribute(name, value);
  while (to.childNodes.length > from.childNodes.length) to.lastChild.remove();
  from.childNodes.forEach((child, index) =>
    to.childNodes[index] ? copy(child, to.childNodes[index]) : to.append(child.cloneNode(true)),
  );
  if (to.type === "checkbox") to.checked = from.checked;
  else if (to.matches("input, select, textarea") && to !== document.activeElement) to.value = from.value;
}

async function show(query) {
  const turn = ++latest;
  const kept = new URLSearchParams([...query].filter(([, value]) => value !== ""));
  const address = location.pathname + (kept.size ? `?${kept}` : "");
  history.replaceState(null, "", address);
  const main = document.querySelector("main");
  main.ariaBusy = true;
  try {
    const page = parse(await (await ask(address)).text());
    if (turn !== latest) return;
    copy(page.querySelector("main"), main);
    document.title = page.title;
    say("");
  } finally {
    if (turn === latest) main.ariaBusy = null;
  }
}

function change(name, value) {
  const query = new URLSearchParams(location.search);
  query.set(name, value);
  return show(query);
}

// A null coefficient undoes the change.
function setCoefficients(concepts, coefficient) {
  const earlier = new URLSearchParams(location.search).get("set")?.split(",") ?? [];
  const others = earlier.filter((entry) => !concepts.includes(entry.split(":")[0]));
  const own = coefficient === null ? [] : concepts.map((concept) => `${concept}:${coefficient}`);
  return change("set", [...others, ...own].join(","));
}

async function upload(file) {
  if (!file) return;
  say(`Explaining ${file.name}…`);
  const response = await ask(`/api/uploads?${new URLSearchParams({ name: file.name })}`, { method: "POST", body: file });
  location.assign(`/images/${(await response.json()).id}`);
}

async function work(button, message, address, body) {
  say(message);
  button.disabled = true;
  try {
    await ask(address, { method: "POST", body: JSON.stringify(body) });
  } finally {
    button.disabled = false;
  }
  await show([]);
  document.querySelector("#save")?.focus();
}

function on(type, selector, act) {
  document.addEventListener(type, async (event) => {
    const target = selector ? event.target.closest?.(selector) : event.target;
    try {
      if (target) await act(target, event);
    } catch (error) {
      say(error.message);
    }
  });
}

const conceptOf = (input) => [input.closest("tr").dataset.concept];
const lines = (field) => field.value.split("\n").map((line) => line.trim()).filter(Boolean);

on("input", "form[data-live]", (form) => show(new FormData(form)));
on("input", "#step", (slider) => change("step", slider.value));
on("input", "#rival", (menu) => change("versus", menu.value));
on("input", "#waterfall [type=checkbox]", (box) => setCoefficients(conceptOf(box), box.checked ? null : 0));
on("input", "#waterfall [type=number]", (field) => field.value && setCoefficients(conceptOf(field), field.valueAsNumber));
// The browser's own step of 1 is several times a whole coefficient.
on("keydown", "#waterfall [type=number]", (field, event) => {
  const step = { ArrowUp: 0.01, ArrowDown: -0.01 }[event.key];
  if (!step) return;
  event.preventDefault();
  field.value = ((field.valueAsNumber || 0) + step).toFixed(3);
  return setCoefficients(conceptOf(field), field.valueAsNumber);
});
on("click", "[data-remove]", (button) => setCoefficients(button.dataset.remove.split(","), 0));

on("change", "#find", (field) => {
  const banned = field.form.elements.exclude;
  banned.value = [...new Set([...lines(banned), ...lines(field)])].join("\n");
  field.value = "";
});
on("submit", "#refit", (form, event) => {
  event.preventDefault();
  const { exclude, add } = form.elements;
  return work(form.querySelector("button"), "Refitting…", "/api/refit", { exclude: lines(exclude), add: lines(add) });
});
on("click", "#save", (button) => work(button, "Fitting the baselines and saving…", "/api/save", {}));

on("change", "#upload", (input) => upload(input.files[0]));
on("paste", null, (_, event) => upload(event.clipboardData.files[0]));
on("dragover", null, (_, event) => {
  event.preventDefault();
  document.body.classList.add("dropping");
});
on("dragleave", null, () => document.body.classList.remove("dropping"));
on("drop", null, (_, event) => {
  event.preventDefault();
  document.body.classList.remove("dropping");
  return upload(event.dataTransfer.files[0]);
});
