// A picture's controls. Their state is in the address.

import { edges } from "/box.js";
import { on, say, show } from "/page.js";

function change(name, value) {
  const query = new URLSearchParams(location.search);
  query.set(name, value);
  return show(query);
}

// A null coefficient undoes the change.
function setCoefficients(concepts, coefficient) {
  const earlier = new URLSearchParams(location.search).get("set")?.split(",") ?? [];
  const others = earlier.filter((entry) => !concepts.includes(entry.split(":")[0]));
  const changed = coefficient === null ? [] : concepts.map((concept) => `${concept}:${coefficient}`);
  return change("set", [...others, ...changed].join(","));
}

// The changes that held when a field was entered.
let before = "";
const conceptOf = (input) => [input.closest("tr").dataset.concept];

async function applyTyped(field) {
  if (field.value && field.validity.valid) return setCoefficients(conceptOf(field), field.valueAsNumber);
  if (!field.value) return;
  // The digits before the last were applied as they were typed.
  await change("set", before);
  say(`That is not applied: a coefficient is a number from ${field.min} to ${field.max}.`);
}

on("input", "#step", (slider) => change("step", slider.value));
on("input", "#rival", (menu) => change("versus", menu.value));
on("input", "#waterfall [type=checkbox]", (box) => setCoefficients(conceptOf(box), box.checked ? null : 0));
on("click", "#waterfall [type=checkbox]", (_, event) => event.detail > 1 && event.preventDefault());
on("focusin", "#waterfall [type=number]", () => (before = new URLSearchParams(location.search).get("set") ?? ""));
on("input", "#waterfall [type=number]", applyTyped);
on("focusout", "#waterfall [type=number]", (field) => {
  if (!field.value || !field.validity.valid) field.value = field.defaultValue;
});
// A browser in English drops a decimal comma, and so reads 0,5 as 5.
on("beforeinput", "[type=number]", (_, event) => {
  if (!event.data?.includes(",")) return;
  event.preventDefault();
  document.execCommand("insertText", false, event.data.replace(",", "."));
});
// The browser's own step of 1 is several times a whole coefficient.
on("keydown", "#waterfall [type=number]", (field, event) => {
  const step = { ArrowUp: 0.01, ArrowDown: -0.01 }[event.key];
  if (!step) return;
  event.preventDefault();
  field.value = ((field.valueAsNumber || 0) + step).toFixed(3);
  return applyTyped(field);
});
on("click", "[data-remove]", (button) => setCoefficients(button.dataset.remove.split(","), 0));
on("submit", "#look", async (form, event) => {
  event.preventDefault();
  const now = new URLSearchParams(location.search);
  const look = { box: now.get("box") ?? "", cover: now.get("cover") ?? "" };
  const kind = form.elements.kind.value;
  look[kind] = [kind === "cover" && look.cover, edges().join()].filter(Boolean).join(";");
  say("Looking again…");
  await show(Object.entries(look));
});

function light(target) {
  const pushes = document.querySelector("#pushes");
  if (pushes) pushes.src = target.closest?.("[data-overlay]")?.dataset.overlay ?? pushes.dataset.all;
}
on("pointerover", null, light);
on("focusin", null, light);
