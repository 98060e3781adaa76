// What every page needs: sending forms, following a command, dropping files and filtering rows.

const { base, xsrf } = document.body.dataset;

/** Gives the server's reply, or throws an error whose message is for the instructor. */
export async function post(address, body, options = {}) {
  const isForm = body instanceof FormData;
  const headers = { "X-XSRFToken": xsrf, ...(isForm ? {} : { "Content-Type": "application/json" }) };
  const response = await fetch(address.startsWith("/") ? address : `${base}/${address}`, {
    method: "POST", headers, body: isForm ? body : JSON.stringify(body), ...options,
  }).catch(() => {
    throw new Error("The desk's server does not answer. Start it again, and then try again.");
  });
  if (response.status === 403) throw new Error("You are signed out. Sign in in another tab, and try again.");
  const reply = await response.json().catch(() => ({ problem: `The server failed (${response.status}).` }));
  if (reply.problem || !response.ok) throw new Error(reply.problem ?? reply.message);
  return reply;
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.getAttribute("method") !== "post") return;
  event.preventDefault();
  const problem = form.querySelector(".problem");
  event.submitter.disabled = true;
  try {
    await post(form.getAttribute("action"), new FormData(form));
    location.reload();
  } catch (error) {
    Object.assign(problem, { textContent: error.message, hidden: false });
    event.submitter.disabled = false;
  }
});

function follow(line) {
  const [bar, words] = line.children;
  const look = async () => {
    const state = await fetch(line.dataset.progress).then((reply) => reply.json()).catch(() => null);
    if (state && !state.running) {
      // Not under someone who is typing: the form's own button will load the page.
      if (!document.activeElement.matches("input:not([type=file])")) return location.reload();
      words.textContent = "Finished";
    } else if (state) {
      words.textContent = state.total ? `${state.text}: ${state.done} of ${state.total}` : state.text;
      if (state.total) Object.assign(bar, { max: state.total, value: state.done });
    } else {
      words.textContent = "The desk's server does not answer.";
    }
    setTimeout(look, 300);
  };
  look();
}

document.querySelectorAll("[data-progress]").forEach(follow);

(async () => {
  for (const waiting of document.querySelectorAll("[data-card]")) {
    const holder = document.createElement("div");
    holder.innerHTML = await fetch(waiting.dataset.card).then((reply) => reply.text());
    holder.querySelectorAll("[data-progress]").forEach(follow);
    waiting.replaceWith(holder);
  }
})();

for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    const zone = event.target.closest?.(".drop");
    if (!zone) return;
    event.preventDefault();
    zone.classList.toggle("over", name === "dragover");
    if (name === "drop") zone.querySelector("input").files = event.dataTransfer.files;
  });
}

for (const field of document.querySelectorAll("[data-filter]")) {
  field.addEventListener("input", () => {
    const wanted = field.value.toLowerCase();
    for (const row of document.querySelectorAll(field.dataset.filter)) {
      row.hidden = !row.textContent.toLowerCase().includes(wanted);
    }
  });
}
