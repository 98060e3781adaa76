// The marking page. `saved` is the answer's mark as the server has it, and `draft` as it is on screen.

import { post } from "./desk.js";

const $ = (id) => document.getElementById(id);
const place = Object.fromEntries(new FormData($("place")));
const points = Number($("place").dataset.points);
const marker = crypto.getRandomValues(new Uint32Array(3)).join("-");
const ask = (page, fields, options) => post(page, { ...place, marker, ...fields }, options);
const SAVE_AFTER_MS = 1500;
const HOLD_EVERY_MS = 30_000;

let rubric = [];
let waiting = 0;
let total = 0;
let saved = null;
let draft = null;
let last = null; // the mark given before this one
let coming = null; // a promise of the next answer, fetched while this one is read
let comingId = null;
let timer = null;
let editing = null; // the rubric item in the form
const passed = new Set();
const visited = [];
const undoable = []; // lists of [the mark before, the version after]

// Actions run one after another. Keys that are pressed meanwhile wait, so that none lands on the wrong answer.
let turn = Promise.resolve();
let unfinished = 0;
const typedAhead = [];
function inTurn(action) {
  unfinished += 1;
  turn = turn
    .then(action)
    .catch((error) => {
      typedAhead.length = 0;
      complain(error.message, error.choices ?? { "Try again": action });
    })
    .finally(() => {
      unfinished -= 1;
      while (!unfinished && typedAhead.length) replay(typedAhead.shift());
    });
}

function complain(sentence, choices = {}) {
  const [words, buttons] = $("problem").children;
  words.textContent = sentence;
  buttons.replaceChildren(...Object.entries(choices).map(([text, action]) => {
    const button = Object.assign(document.createElement("button"), { textContent: text });
    button.onclick = () => { $("problem").hidden = true; inTurn(action); };
    return button;
  }));
  $("problem").hidden = false;
}

// Marks

const markOf = ({ marked, ticks, adjustment, comment }) => ({ marked, ticks, adjustment, comment });
const isDirty = () => draft !== null && JSON.stringify(markOf(saved)) !== JSON.stringify(draft);
const draftKey = () => `residgrade-draft-${saved.id}`;
const sum = (items) => items.reduce((soFar, item) => soFar + item.points, 0);
const tidy = (number) => Number(number.toFixed(4));
const readNumber = (text) => Number(text.trim().replace(",", ".").replace("−", "-"));

function fullMarks() {
  const credit = rubric.filter((item) => item.points > 0);
  return { ticks: credit.map((item) => item.id), adjustment: Math.max(0, tidy(points - sum(credit))) };
}

function change(fields) {
  if (!draft) return;
  draft = { ...draft, ...fields };
  localStorage.setItem(draftKey(), JSON.stringify({ version: saved.version, draft }));
  clearTimeout(timer);
  timer = setTimeout(() => inTurn(save), SAVE_AFTER_MS);
  drawMark();
}

function toggle(item) {
  if (!draft) return;
  // A first deduction is taken from full marks. A mark that was typed elsewhere is replaced.
  const fresh = item.points < 0 ? fullMarks() : { ticks: [], adjustment: 0 };
  const { ticks, adjustment } = draft.marked && draft.ticks ? draft : fresh;
  const now = rubric.map(({ id }) => id).filter((id) => ticks.includes(id) !== (id === item.id));
  change({ ticks: now, adjustment, marked: now.length > 0 || adjustment !== 0 });
}

async function send(marks) {
  const reply = await ask("save", { marks }).catch((error) => {
    throw new Error(`Not saved. ${error.message} What you entered is kept.`);
  });
  if (!reply.overtaken) {
    drawProgress(reply);
    return reply.saved;
  }
  const theirs = reply.overtaken.find(({ id }) => id === saved?.id);
  const isRewritten = theirs && theirs.fingerprint !== saved.fingerprint;
  const error = new Error(
    isRewritten ? "Not saved: the student has handed in another answer. Your comment is kept."
    : theirs ? "Not saved: someone else has just marked this answer. What you entered is kept."
    : "Not saved: someone else has changed a mark meanwhile.");
  const reload = async (mine) => { await open({ answer: saved.id }); change(mine); };
  const mine = draft;
  error.choices = isRewritten ? { "Show the new answer": () => reload({ comment: mine.comment }) }
    : theirs ? { "Show theirs": () => reload({}), "Replace theirs with mine": () => reload(mine).then(save) }
    : { Close: () => {} };
  throw error;
}

async function save() {
  clearTimeout(timer);
  if (!isDirty()) return;
  const [before, sent] = [saved, draft];
  [saved] = await send([{ ...before, ...sent, html: undefined }]);
  undoable.push([[before, saved.version]]);
  if (draft === sent) {
    draft = markOf(saved);
    localStorage.removeItem(draftKey());
  }
  $("problem").hidden = true;
  drawMark();
}

async function giveToAll(fields, mark) {
  await save();
  const { answers } = await ask("alike", fields);
  const after = await send(answers.map((one) => ({ ...one, ...mark, comment: mark.comment || one.comment })));
  last = fields.answer ? mark : last;
  undoable.push(answers.map((one) => [one, after.find(({ id }) => id === one.id).version]));
  if (answers.some(({ id }) => id === saved?.id)) saved = draft = null;
  coming = null;
  await next();
  $("saved").textContent = `${answers.length} more marked`;
}

async function undo() {
  if (isDirty()) return change(markOf(saved));
  const changes = undoable.pop();
  if (!changes?.length) return;
  const restored = await send(changes.map(([before, version]) => ({ ...before, version, html: undefined })));
  last = null;
  await open({ answer: restored[0].id });
  $("saved").textContent = restored.length > 1 ? `Undid ${restored.length} marks` : "Undone";
}

// Moving between answers

function show(answer) {
  if (saved && saved.id !== answer?.id) visited.push(saved.id);
  [saved, draft] = [answer, answer && markOf(answer)];
  if (document.activeElement.closest(".fields")) document.activeElement.blur();
  $("shown").innerHTML = answer?.html ?? "";
  $("finished").hidden = answer !== null;
  $("problem").hidden = true;
  scrollTo(0, 0);
  coming = comingId = null;
  if (answer) {
    const kept = JSON.parse(localStorage.getItem(draftKey()));
    if (kept?.version === answer.version) change(kept.draft);
    if (answer.taken) complain("Another marker has this answer open.");
    coming = ask("answer", { after: answer.id, passed: [...passed] }).catch(() => null);
    coming.then((reply) => { comingId = reply?.answer?.id; });
  } else {
    drawFinish();
  }
  drawMark();
}

async function open(fields) {
  await coming;
  const reply = await ask("answer", fields);
  drawProgress(reply);
  if (saved && reply.answer?.id === saved.id) localStorage.removeItem(draftKey());
  show(reply.answer);
}

async function next() {
  await save();
  if (draft?.marked) last = draft;
  if (saved?.waits) passed.add(saved.id);
  if (!saved) passed.clear();
  const ready = (await coming)?.answer;
  if (ready) show(ready);
  else await open({ passed: [...passed] });
}

async function step(by) {
  await save();
  const back = by < 0 && visited.pop();
  const depth = visited.length;
  await open(back ? { answer: back } : { answer: saved?.id, step: by });
  if (by < 0) visited.length = depth;
}

// Drawing

function drawProgress(reply) {
  ({ waiting, total } = reply);
  $("left").textContent = `${waiting} of ${total} left`;
  Object.assign($("progress"), { max: total || 1, value: total - waiting });
  $("blank").hidden = !reply.blank;
  $("blank").querySelector("span").textContent = reply.blank;
  if (JSON.stringify(rubric) === JSON.stringify(reply.rubric) && $("rubric").hasChildNodes()) return;
  rubric = reply.rubric;
  $("rubric").replaceChildren(...rubric.map((item, at) => {
    const row = document.createElement("li");
    row.innerHTML = `<button type="button" aria-pressed="false">${at < 9 ? `<kbd>${at + 1}</kbd>` : ""}
      <b>${item.points < 0 ? "−" : "+"}${tidy(Math.abs(item.points))}</b><span>${item.html}</span></button>
      <button type="button" class="edit" aria-label="Edit item ${at + 1}">edit</button>`;
    row.firstChild.onclick = () => inTurn(() => toggle(item));
    row.lastChild.onclick = () => editItem(item);
    return row;
  }));
  if (!rubric.length) $("rubric").innerHTML = '<li class="soft">No rubric yet. A number key gives that mark.</li>';
  drawMark();
}

function drawMark() {
  const ticked = rubric.filter(({ id }) => draft?.marked && draft.ticks?.includes(id));
  const mark = Math.min(Math.max(sum(ticked) + draft?.adjustment, 0), points);
  $("mark").textContent = draft?.marked ? tidy(mark) : "–";
  const before = rubric.flatMap(({ id }, at) => (last?.ticks?.includes(id) ? [at + 1] : []));
  $("last").textContent = last ? `(${before.length ? `items ${before.join(" ")}` : last.adjustment})` : "";
  $("saved").textContent = isDirty() ? "Not saved yet" : draft?.marked ? "Saved" : "";
  $("rubric").querySelectorAll("[aria-pressed]").forEach((button, at) => {
    button.setAttribute("aria-pressed", ticked.includes(rubric[at]));
  });
  for (const [id, text] of [["comment", draft?.comment], ["adjustment", draft?.adjustment]]) {
    if (document.activeElement !== $(id)) $(id).value = text || "";
    $(id).disabled = !draft;
  }
}

function drawFinish() {
  const skipped = Math.min(passed.size, waiting);
  $("finished").querySelector("h2").textContent = !total ? "No graded answer is here to mark."
    : !waiting ? "Every answer to this question is marked."
    : skipped ? `${waiting} left, of which you passed over ${skipped}. Enter goes round again.`
    : `The last ${waiting} are open with another marker.`;
  const other = $("place").querySelector("[data-waits]:not(:checked)");
  if (other) {
    $("onward").textContent = `Go on to “${other.textContent}”`;
    $("onward").search = new URLSearchParams({ ...place, question: other.value });
    $("onward").pathname = $("place").getAttribute("action");
  }
}

// The rubric's form

function editItem(item) {
  editing = item;
  const fields = $("item").elements;
  for (const name of ["points", "text", "lesson"]) fields[name].value = item?.[name] ?? "";
  fields.remove.hidden = !item;
  $("item").hidden = false;
  fields.points.focus();
}

async function saveItem(item) {
  await save();
  const reply = await ask("rubric", { old: editing, new: item });
  const isNew = !editing;
  drawProgress(reply);
  $("item").reset();
  if (isNew) toggle(rubric.at(-1));
  else if (saved) await open({ answer: saved.id });
  if (!isNew) $("saved").textContent = `${reply.rescored} marks changed`;
}

$("item").onreset = () => { $("item").hidden = true; document.activeElement.blur(); };
$("item").onsubmit = (event) => {
  event.preventDefault();
  const fields = Object.fromEntries(new FormData($("item")));
  inTurn(() => saveItem({ ...fields, points: readNumber(fields.points) }));
};
$("item").elements.remove.onclick = () => {
  if (confirm("Remove this item, and its points from everyone who has it?")) inTurn(() => saveItem(null));
};

// Keys

const IN_TURN = {
  0: () => change({ marked: true, ticks: [], adjustment: 0 }),
  f: () => change({ marked: true, ...fullMarks() }),
  s: () => last && change({ ...last, comment: draft?.comment }),
  t: () => draft?.marked && giveToAll({ answer: saved.id }, draft),
  b: () => giveToAll({}, { marked: true, ticks: [], adjustment: 0 }),
  u: undo,
  Enter: () => (saved || waiting ? next() : $("onward").click()),
  ArrowLeft: () => step(-1),
  ArrowRight: () => step(1),
};
const AT_ONCE = { c: () => $("comment").focus(), a: () => $("adjustment").select(), i: () => editItem(null) };

function press(key) {
  if (AT_ONCE[key]) AT_ONCE[key]();
  else if (IN_TURN[key]) inTurn(IN_TURN[key]);
  else if (!/^[1-9]$/.test(key)) return false;
  else {
    inTurn(() => {
      if (rubric[key - 1]) toggle(rubric[key - 1]);
      else if (!rubric.length && key <= points) change({ marked: true, ticks: [], adjustment: Number(key) });
    });
  }
  return true;
}

/** Says whether the key was one of ours. */
function act({ key, shiftKey, isComposing }) {
  const field = document.activeElement.closest("input, textarea, select");
  if (key === "Escape") {
    if (field?.form === $("item")) $("item").reset();
    else field?.blur();
    return true;
  }
  if (key === "Enter" && !shiftKey && !isComposing && field?.closest(".fields")) {
    if (!field.reportValidity()) return true;
    field.blur();
  } else if (field || (key === "Enter" && document.activeElement.closest("a, button, summary"))) {
    return false;
  }
  return press(key.length === 1 ? key.toLowerCase() : key);
}

function replay(event) {
  if (act(event)) return;
  if (event.key === "Backspace") document.execCommand("delete");
  else if (event.key.length === 1) document.execCommand("insertText", false, event.key);
}

document.addEventListener("keydown", (event) => {
  const isShortcut = (event.ctrlKey || event.metaKey) && event.key !== "Enter" && !event.getModifierState("AltGraph");
  if (isShortcut || event.key === "Tab" || (event.altKey && event.key.length > 1)) return;
  const mustWait = typedAhead.length || (unfinished && event.target === document.body);
  if (event.repeat && event.key === "Enter") event.preventDefault();
  else if (mustWait ? typedAhead.push(event) : act(event)) event.preventDefault();
});

document.addEventListener("click", (event) => {
  const button = event.target.closest("button, summary");
  if (event.detail && !button?.form?.id) button?.blur(); // so that Enter goes on, and does not press it again
  if (button?.dataset.key) press(button.dataset.key);
});

$("comment").oninput = () => change({ comment: $("comment").value });
$("adjustment").oninput = () => {
  const text = $("adjustment").value;
  const adjustment = readNumber(text);
  const fits = Math.abs(adjustment) <= points;
  $("adjustment").setCustomValidity(fits ? "" : `Give a number between −${points} and ${points}.`);
  const ticks = (draft.marked && draft.ticks) || [];
  if (fits) change({ ticks, adjustment, marked: text.trim() !== "" || ticks.length > 0 });
};
$("adjustment").onblur = () => { $("adjustment").setCustomValidity(""); drawMark(); };
$("place").onchange = () => inTurn(() => save().then(() => $("place").submit()));

setInterval(() => {
  ask("hold", { answers: [saved?.id, comingId] }).then(drawProgress, () => {});
}, HOLD_EVERY_MS);
addEventListener("pagehide", () => {
  if (isDirty()) ask("save", { marks: [{ ...saved, ...draft, html: undefined }] }, { keepalive: true });
  ask("hold", { answers: [] }, { keepalive: true });
});

inTurn(() => open({ answer: $("place").dataset.first }));
