// Finds cases by their text. A query is a phrase; if no case has it, each of its words must occur.

function textsOf(c) {
  const answer = (a) => a && [a.text, callsText(a)];
  const turn = (t) => [t.prompt, answer(t.answer), t.checks?.map((k) => k.outcome !== "pass" && k.reason)];
  const tries = c.tries.map((t) => [t.turns?.map(turn), t.error]);
  const texts = [c.id, c.gist, tries, c.base?.map(answer), c.earlier, c.tags];
  return (c.texts ??= [...new Set(texts.flat(Infinity).filter(Boolean))]);
}

const asPattern = (word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** The cases that match, closest id first, and a pattern for marking what matched. */
function search(cases, query) {
  const words = query.split(/\s+/).filter(Boolean);
  if (!words.length) return { found: cases };
  const having = (sources) => {
    const patterns = sources.map((source) => new RegExp(source, "i"));
    const found = cases.filter((c) => patterns.every((p) => textsOf(c).some((text) => p.test(text))));
    return { found, pattern: new RegExp(sources.join("|"), "gi") };
  };
  let result = having([words.map(asPattern).join("\\s+")]);
  if (!result.found.length && words.length > 1) result = { ...having(words.map(asPattern)), isLoose: true };
  const wanted = query.trim().toLowerCase();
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
