// Finds cases by the text that they show. A query is a phrase; if no case has it, each of its words
// must occur. Quotes around words are ignored, and all kinds of quote are alike.

const QUOTE = "[\"'`‘’‚“”„«»‹›「」『』]";
const OUTER_QUOTES = new RegExp(`^${QUOTE}+|${QUOTE}+$`, "g");

const flatTexts = (...texts) => [...new Set(texts.flat(Infinity).filter(Boolean))];
const answerTexts = (a) => a && [a.text, callsText(a), a.note];

function tryTexts({ turns, error, traceback, retried }) {
  const check = (k) => [`${k.name} ${k.reason}`, k.note];
  const turn = (t) => [t.prompt, answerTexts(t.answer), t.checks?.map(check)];
  return flatTexts(turns?.map(turn), error, traceback, retried);
}

/** The command and the history are left out, because they are alike in most cases. */
function textsOf(c) {
  return (c.texts ??= flatTexts(
    c.id, c.gist, c.tries.map(tryTexts), c.base?.map(answerTexts), c.earlier, c.tags, notesOf(c), c.badges, c.step));
}

const asPattern = (word) =>
  word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(new RegExp(QUOTE, "g"), QUOTE);

/** The cases that match, closest id first, and a pattern for marking what matched. */
function search(cases, query) {
  const words = query.split(/\s+/).map((word) => word.replace(OUTER_QUOTES, "")).filter(Boolean);
  if (!words.length) return { found: cases };
  const having = (sources) => {
    const patterns = sources.map((source) => new RegExp(source, "i"));
    const found = cases.filter((c) => patterns.every((p) => textsOf(c).some((text) => p.test(text))));
    return { found, pattern: new RegExp(sources.join("|"), "gi") };
  };
  let result = having([words.map(asPattern).join(`(?:\\s|${QUOTE})+`)]);
  if (!result.found.length && words.length > 1) result = { ...having(words.map(asPattern)), isLoose: true };
  const wanted = words.join(" ").toLowerCase();
  const distance = ({ id }) =>
    [id.toLowerCase() === wanted, id.toLowerCase().includes(wanted), true].indexOf(true);
  result.found.sort((a, b) => distance(a) - distance(b));
  return result;
}

/** The case's gist, or else the words around a match, so that its row shows why it was found. */
function gistFor(c, pattern) {
  if (!pattern || c.id.search(pattern) >= 0 || c.gist.slice(0, 60).search(pattern) >= 0) return c.gist;
  const text = textsOf(c).find((each) => each.search(pattern) >= 0);
  const start = Math.max(text.search(pattern) - 24, 0);
  return (start ? "…" : "") + text.slice(start, start + 200);
}

/** The position of the try to show first: the usual one, unless only another has a match. */
function tryFor(c, pattern) {
  const usual = c.shown ?? 0;
  const matches = (each) => pattern && tryTexts(each).some((text) => text.search(pattern) >= 0);
  const found = c.tries.findIndex(matches);
  return found < 0 || matches(c.tries[usual]) ? usual : found;
}
