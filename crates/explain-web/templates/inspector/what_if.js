// The controls on a picture's page, which ask what the model would predict after a change.
//
// Every change is kept in the address, so that a reload or a link shows the same what-if.

import { boxEdges, fillEdgeFields } from "/box.js";
import { find, on, queryValue, showPage, showStatus } from "/page.js";

const COEFFICIENT_FIELD = "#waterfall [type=number]";
const CONCEPT_SWITCH = "#waterfall [type=checkbox]";

// The browser's own step is 1, which is several times a whole coefficient.
const STEP_BY_KEY = { ArrowUp: 0.01, ArrowDown: -0.01 };

// These are the changes that held when the user entered a coefficient's field.
let changesBeforeTyping = "";

const conceptOf = (input) => input.closest("tr").dataset.concept;

function setQueryValue(name, value) {
  const query = new URLSearchParams(location.search);
  query.set(name, value);
  return showPage(query);
}

// The query's `set` lists the changed coefficients, as "CONCEPT:VALUE,CONCEPT:VALUE". A null
// coefficient gives the concepts their own values back.
function setCoefficients(concepts, coefficient) {
  const earlier = queryValue("set").split(",").filter(Boolean);
  const changes = earlier.filter((change) => !concepts.includes(change.split(":")[0]));

  if (coefficient !== null) changes.push(...concepts.map((concept) => `${concept}:${coefficient}`));
  return setQueryValue("set", changes.join(","));
}

async function applyTypedCoefficient(field) {
  if (!field.value) return;
  if (field.validity.valid) return setCoefficients([conceptOf(field)], field.valueAsNumber);

  // Each digit was applied as it was typed, so the 500 of a refused 5000 must be undone.
  await setQueryValue("set", changesBeforeTyping);
  showStatus(`That is not applied: a coefficient is a number from ${field.min} to ${field.max}.`);
}

on("input", "#step", (slider) => setQueryValue("step", slider.value));
on("input", "#rival", (menu) => setQueryValue("versus", menu.value));
on("click", "#check-words", () => {
  showStatus("Painting over each word…");
  return setQueryValue("check", "1");
});
on("click", "[data-remove]", (button) => setCoefficients(button.dataset.remove.split(","), 0));

on("input", CONCEPT_SWITCH, (checkbox) => {
  return setCoefficients([conceptOf(checkbox)], checkbox.checked ? null : 0);
});

// A double click switches a concept once, and not off and on again.
on("click", CONCEPT_SWITCH, (_, event) => {
  if (event.detail > 1) event.preventDefault();
});

on("focusin", COEFFICIENT_FIELD, () => {
  changesBeforeTyping = queryValue("set");
});
on("input", COEFFICIENT_FIELD, applyTypedCoefficient);
on("focusout", COEFFICIENT_FIELD, (field) => {
  if (!field.value || !field.validity.valid) field.value = field.defaultValue;
});

on("keydown", COEFFICIENT_FIELD, (field, event) => {
  const step = STEP_BY_KEY[event.key];
  if (!step) return;

  event.preventDefault();
  field.value = ((field.valueAsNumber || 0) + step).toFixed(3);
  return applyTypedCoefficient(field);
});

// A browser that is set to English drops a decimal comma, and so reads 0,5 as 5.
on("beforeinput", "[type=number]", (_, event) => {
  if (!event.data?.includes(",")) return;

  event.preventDefault();
  document.execCommand("insertText", false, event.data.replace(",", "."));
});

// A drawn box either replaces the part that the model judges, or is one more part to paint over.
on("submit", "#look", (form, event) => {
  event.preventDefault();
  const drawn = boxEdges().join();
  const look = { box: queryValue("box"), cover: queryValue("cover"), signs: queryValue("signs") };

  if (form.elements.kind.value === "box") look.box = drawn;
  else look.cover = look.cover ? `${look.cover};${drawn}` : drawn;

  showStatus("Explaining the changed picture…");
  return showPage(Object.entries(look));
});

on("click", "#own-box", (button) => {
  fillEdgeFields(button.dataset.edges.split(","));
  return showPage(["cover", "signs"].map((name) => [name, queryValue(name)]));
});

// While a concept's row is pointed at, the picture shows that concept's map alone.
function showMapOf(target) {
  const overlay = find("#pushes");
  if (!overlay) return;

  const row = target.closest?.("[data-overlay]");
  overlay.src = row?.dataset.overlay ?? overlay.dataset.all;
}

on("pointerover", null, showMapOf);
on("focusin", null, showMapOf);
