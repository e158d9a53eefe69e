// Draws one case from what page_cases.py says of it.

const themes = JSON.parse(byId("theme-texts").textContent);
// An unchanged stretch longer than this is folded, so that the changes stay in view.
const FOLD_CHARS = 400;
const FOLD_LINES = 6;

const pill = (label) => el("span", `pill ${label.replaceAll(" ", "-")}`, label);
const part = (title, ...children) => el("div", "", el("h3", "", title), ...children);
const box = (className, ...children) => el("div", `text ${className}`, ...children);

function summary(c, gist) {
  return el("summary", "",
    pill(c.label),
    el("span", "id", c.id),
    el("span", "gist", gist),
    el("span", "marks", c.badges?.map(pill)));
}

function notesOf(c) {
  const theme = themes[c.theme];
  return [theme && `Theme: ${theme.name}`, theme?.explanation, ...(c.notes ?? [])].filter(Boolean);
}

/** `first` is the position of the try to show. `mark` marks what was searched for in a node. */
function detail(c, first, mark) {
  const shown = el("div", "trial");
  const show = (position) => {
    shown.replaceChildren(...conversation(c, c.tries[position]));
    mark(shown);
  };
  const link = Object.assign(el("a", "link", "Copy link"), { href: hashOf({ case: c.id }) });
  const node = mark(el("div", "detail",
    el("div", "line", c.tags?.map((tag) => el("span", "tag about", tag)), link),
    notesOf(c).length > 0 && el("div", "", notesOf(c).map((note) => el("p", "soft about", note))),
    c.step && nextStep(c),
    c.earlier && part("Earlier messages", box("", c.earlier)),
    shown,
    c.tries.length > 1 && tryPicker(c, first, show),
    (c.strips || c.record) && pastTries(c)));
  if (c.tries.length) show(first);
  return node;
}

function nextStep(c) {
  const command = c.command && copyOf("command");
  if (command) command.querySelector("code").textContent = c.command;
  return el("div", "step", el("h3", "", "Next step"), el("p", "", c.step), command);
}

function tryPicker(c, first, show) {
  const buttons = c.tries.map(({ label, turns }, position) => {
    const node = button("", `${position + 1} · ${label}`, () => {
      for (const other of buttons) other.setAttribute("aria-pressed", other === node);
      show(position);
    });
    node.setAttribute("aria-pressed", position === first);
    node.disabled = !turns;
    return node;
  });
  return part("Tries in this run", el("div", "tries", buttons));
}

function conversation(c, { turns = [], error, traceback, retried }) {
  const parts = turns.flatMap(({ prompt, answer, checks }, turn) => [
    prompt !== undefined && part(turns.length > 1 ? `Prompt ${turn + 1}` : "Prompt", box("", prompt)),
    answers(c, c.base?.[turn], answer),
    checks && part("Checks", checks.map(checkLine)),
  ]);
  return [
    ...parts,
    error && part("Error", box("error", error)),
    traceback && part("Traceback", box("traceback", traceback)),
    retried && part("Errors that were retried", box("", retried.join("\n"))),
  ].filter(Boolean);
}

const callsText = ({ calls = [] }) =>
  calls.map(({ call, result }) => (result === undefined ? call : `${call}\n  → ${result}`)).join("\n");

function answers(c, before, after) {
  if (!(before && after)) {
    const only = before ?? after;
    const title = before ? "Base" : c.same_as_base ? "Answer, the same as on the base" : "Answer";
    return only && side(title, only, only.text, only.calls?.length > 0 && [callsText(only)]);
  }
  const texts = marked(before.text, after.text);
  const hasCalls = before.calls?.length || after.calls?.length;
  const calls = hasCalls ? marked(callsText(before), callsText(after)) : [];
  const sides = el("div", "sides",
    side("Base", before, texts[0], before.calls && calls[0]),
    side("This run", after, texts[1], after.calls && calls[1]));
  return el("div", "", sides, sides.querySelector("del, ins") && copyOf("diff-legend"));
}

function side(title, { note }, text, calls) {
  return part(title,
    calls && box("calls", calls),
    box("answer", text),
    note && el("small", "", note));
}

function marked(before, after) {
  const sides = wordDiff(before, after);
  return sides.map((runs, isNew) =>
    runs.map(({ text, changed }, n) =>
      changed ? el(isNew ? "ins" : "del", "", text) : folded(text, n > 0, n < runs.length - 1)));
}

/** Keeps a little of a long unchanged stretch on each side that touches a change. */
function folded(text, keepStart, keepEnd) {
  if (text.length <= FOLD_CHARS && text.split("\n").length <= FOLD_LINES) return text;
  const isAlone = !keepStart && !keepEnd;
  const start = keepStart || isAlone ? text.match(/^\n?.{0,80}\S{0,20}/)[0] : "";
  const end = keepEnd ? text.slice(start.length).slice(-120).match(/\S{0,20}.{0,80}\n?$/)[0] : "";
  const middle = el("span", "", text.slice(start.length, text.length - end.length));
  const opener = button("unfold", "", () => {
    const { y } = opener.getBoundingClientRect();
    unfold(opener.closest(".sides"));
    // Other folds may have opened above it.
    scrollBy(0, opener.getBoundingClientRect().y - y);
  });
  opener.setAttribute("aria-label", "Show the unchanged text");
  opener.setAttribute("aria-expanded", false);
  return el("span", "", start, el("span", "fold", opener, middle), end);
}

/** Opens or closes every fold of a pair of answers, so that the two can still be compared. */
function unfold(sides, open) {
  const isOpen = sides.classList.toggle("unfolded", open);
  for (const opener of sides.querySelectorAll(".unfold")) opener.setAttribute("aria-expanded", isOpen);
}

function checkLine({ outcome, name, reason, note }) {
  return el("div", "check",
    pill(outcome),
    el("div", "", el("code", "", name), " ", reason, " ", el("small", "", note)));
}

function pastTries(c) {
  const strips = { ...c.strips, "This run": c.tries.map(({ mark }) => mark).join("") };
  const legend = copyOf("history-legend");
  const meaning = (mark) => legend.querySelector(`.${mark}`).parentNode.textContent.trim();
  const rows = Object.entries(strips).map(([title, marks]) => {
    const strip = el("span", "strip", [...marks].map((mark) => el("i", mark)));
    strip.setAttribute("role", "img");
    strip.setAttribute("aria-label", [...marks].map(meaning).join(", "));
    return marks && [el("small", "", title), strip];
  });
  return part("History",
    el("div", "strips", rows),
    legend,
    c.record?.map((line) => el("p", "", line)));
}
