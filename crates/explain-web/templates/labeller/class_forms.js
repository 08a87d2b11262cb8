// The forms that add, rename and remove classes.

import { renameInHistory } from "/answers.js";
import { on, postJson, refreshPage, showStatus } from "/page.js";

async function changeClasses(change, message) {
  await postJson("/api/label/classes", change);
  await refreshPage();
  showStatus(message);
}

on("submit", "#classes form", async (form, event) => {
  event.preventDefault();
  const { action, class: oldName } = form.dataset;
  const name = form.elements.name.value.trim().split(/\s+/).join(" ");

  if (action === "add") {
    await changeClasses({ action, name }, `“${name}” is added.`);
    form.reset();
  } else {
    await changeClasses({ action, class: oldName, name }, `“${oldName}” is now “${name}”.`);
    renameInHistory(oldName, name);
  }
});

on("click", "[data-remove]", (button) => {
  const name = button.form.dataset.class;
  return changeClasses({ action: "remove", class: name }, `“${name}” is removed.`);
});
