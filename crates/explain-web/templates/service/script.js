// Each picture gets a card, which the server fills.

// The server's own words are for programs.
const PLAINLY = {
  401: "Type the token above, or check it. Whoever runs this service has it.",
  403: "Open this page at the address that the service printed.",
  413: "This file is too large. The limit is 32 MB.",
  422: "This file cannot be read as a picture. Save it as JPEG or PNG, and try again.",
  503: "The service is busy. Try again in a moment.",
};

async function explain(file, card) {
  const token = document.querySelector("#token")?.value.trim();
  const response = await fetch(`/api/predict?${new URLSearchParams({ name: file.name, format: "html" })}`, {
    method: "POST",
    body: file,
    headers: token ? { authorization: `Bearer ${token}` } : {},
  }).catch(() => {
    throw new Error("The service does not answer. Check that it is running, and the token's spelling.");
  });
  if (!response.ok) throw new Error(PLAINLY[response.status] ?? "Something went wrong in the service. Try again.");
  card.replaceWith(...new DOMParser().parseFromString(await response.text(), "text/html").body.children);
}

async function explainAll(files) {
  const cards = files.map((file) => Object.assign(document.createElement("p"), { textContent: `Explaining ${file.name}…` }));
  document.querySelector("#answers").prepend(...cards);
  for (const [index, file] of files.entries()) {
    await explain(file, cards[index]).catch((error) =>
      Object.assign(cards[index], { className: "wrong", textContent: `${file.name}: ${error.message}` }),
    );
  }
}

document.querySelector("#upload").addEventListener("change", ({ target }) => {
  explainAll([...target.files]);
  target.value = "";
});
document.addEventListener("paste", (event) => explainAll([...event.clipboardData.files]));
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  event.preventDefault();
  explainAll([...event.dataTransfer.files]);
});
