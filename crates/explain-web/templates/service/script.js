// Sends each chosen, dropped or pasted picture to the service, and shows the card that comes back.

// The service's own error messages are written for programmers, so the page has plainer ones.
const MESSAGE_BY_STATUS = {
  401: "Type the token above, or check it. Whoever runs this service has it.",
  403: "Open this page at the address that the service printed.",
  413: "This file is too large. The limit is 32 MB.",
  422: "This file cannot be read as a picture. Save it as JPEG or PNG, and try again.",
  503: "The service is busy. Try again in a moment.",
};
const OTHER_FAILURE = "Something went wrong in the service. Try again.";
const NO_ANSWER =
  "The service does not answer. Check that it is running, and the token's spelling.";

// Returns the HTML that explains one picture.
async function fetchExplanation(file) {
  const token = document.querySelector("#token")?.value.trim();
  const headers = token ? { authorization: `Bearer ${token}` } : {};
  const query = new URLSearchParams({ name: file.name, format: "html" });

  let response;
  try {
    response = await fetch(`/api/predict?${query}`, { method: "POST", body: file, headers });
  } catch {
    throw new Error(NO_ANSWER);
  }

  if (!response.ok) throw new Error(MESSAGE_BY_STATUS[response.status] ?? OTHER_FAILURE);
  return response.text();
}

// Replaces a picture's placeholder with its explanation, or with the reason why there is none.
async function explain(file, placeholder) {
  try {
    const html = await fetchExplanation(file);
    const answer = new DOMParser().parseFromString(html, "text/html");
    placeholder.replaceWith(...answer.body.children);
  } catch (error) {
    placeholder.className = "wrong";
    placeholder.textContent = `${file.name}: ${error.message}`;
  }
}

function placeholderFor(file) {
  const placeholder = document.createElement("p");
  placeholder.textContent = `Explaining ${file.name}…`;
  return placeholder;
}

// The pictures are sent one at a time, so that one page cannot fill the service's queue.
async function explainAll(files) {
  const placeholders = files.map(placeholderFor);
  document.querySelector("#answers").prepend(...placeholders);

  for (const [index, file] of files.entries()) {
    await explain(file, placeholders[index]);
  }
}

document.querySelector("#upload").addEventListener("change", ({ target }) => {
  explainAll([...target.files]);

  // A browser reports no change when the same file is chosen again, unless the field is emptied.
  target.value = "";
});
document.addEventListener("paste", (event) => explainAll([...event.clipboardData.files]));
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  event.preventDefault();
  explainAll([...event.dataTransfer.files]);
});
