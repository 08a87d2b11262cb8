// The page on which the user ticks many pictures, and gives them one label.

import { answer } from "/answers.js";
import { find, findAll, on, showPage, showStatus } from "/page.js";

const ticked = () => findAll("#grid input:checked");

function drawCount() {
  find("#ticked").textContent = ticked().length;
}

function tick(isWanted) {
  for (const box of findAll("#grid input:enabled")) box.checked = isWanted(box);
  drawCount();
}

function changeFor(box, label) {
  const { before: earlierLabel, split } = box.dataset;
  const before = split ? { label: earlierLabel || null, split } : null;
  return { picture: Number(box.value), before, after: { label, split: split || "train" } };
}

function labelTicked(button) {
  const changes = ticked().map((box) => changeFor(box, button.dataset.label));
  if (!changes.length) return showStatus("Tick some pictures first.");
  return answer(changes);
}

if (find("#grid")) {
  on("input", "#show", (menu) => showPage([["show", menu.value]]));
  on("change", "#grid input", drawCount);
  on("click", "[data-label]", labelTicked);
  on("click", "#select-none", () => tick(() => false));

  // A search also lists pictures that have a label, which the user must tick one by one to change.
  on("click", "#select-all", () => {
    const isSearch = !find("#show").value;
    tick((box) => !isSearch || !box.dataset.before);
  });

  document.addEventListener("redrawn", drawCount);
}
