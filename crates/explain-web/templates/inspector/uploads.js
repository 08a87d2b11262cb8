// Sends the pictures that the user chooses, drops or pastes to the server, which explains them.

import { element, find, on, request, showStatus } from "/page.js";

const MAX_ERRORS_IN_STATUS = 5;

// Returns the id under which the server keeps the picture.
async function uploadOne(file) {
  const query = new URLSearchParams({ name: file.name });
  const response = await request(`/api/uploads?${query}`, { method: "POST", body: file });

  const { id } = await response.json();
  return id;
}

// Uploads the files, and then opens the page of the one picture, or the list of several.
async function uploadAll(files) {
  if (!files.length) return;

  const ids = [];
  const errors = [];
  for (const [index, file] of files.entries()) {
    showStatus(`Explaining ${file.name}, ${index + 1} of ${files.length}…`);
    try {
      ids.push(await uploadOne(file));
    } catch (error) {
      errors.push(error.message);
    }
  }

  if (!ids.length) {
    const distinctErrors = [...new Set(errors)];
    showStatus(distinctErrors.slice(0, MAX_ERRORS_IN_STATUS).join("\n"));
    return;
  }

  // The list of uploads is another page, so the errors reach it through the tab's storage.
  sessionStorage.setItem("faults", JSON.stringify(errors));
  location.assign(files.length === 1 ? `/images/${ids[0]}` : "/uploads");
}

function showErrorsOfLastUpload(list) {
  const errors = JSON.parse(sessionStorage.getItem("faults")) ?? [];
  for (const error of errors) list.append(element("p", { className: "wrong", textContent: error }));
}

if (find("#faults")) showErrorsOfLastUpload(find("#faults"));

on("change", "#upload", (input) => {
  const files = [...input.files];

  // A browser reports no change when the same file is chosen again, unless the field is emptied.
  input.value = "";
  return uploadAll(files);
});

on("paste", null, (_, event) => uploadAll([...event.clipboardData.files]));

on("dragover", null, (_, event) => {
  event.preventDefault();
  document.body.classList.add("dropping");
});
on("dragleave", null, () => document.body.classList.remove("dropping"));
on("drop", null, (_, event) => {
  event.preventDefault();
  document.body.classList.remove("dropping");
  return uploadAll([...event.dataTransfer.files]);
});
