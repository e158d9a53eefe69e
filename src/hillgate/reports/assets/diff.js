// A word diff, by longest common subsequence.

const TOKEN = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]|[\p{L}\p{M}\p{N}]+|\s+|./gsu;
const MOST_CELLS = 16e6;

/** For each of the two texts, its pieces as {text, changed}. */
function wordDiff(before, after) {
  const sides = [before, after].map((text) =>
    (text.match(TOKEN) ?? []).map((token) => ({ text: token, changed: true })),
  );
  keepCommon(...sides.map((tokens) => tokens.filter((token) => token.text.trim())));
  return sides.map(joinRuns);
}

function keepCommon(a, b) {
  const keep = (x, y) => (x.changed = y.changed = false);
  let start = 0;
  for (; start < a.length && a[start].text === b[start]?.text; start++) keep(a[start], b[start]);
  [a, b] = [a.slice(start), b.slice(start)];
  while (a.length && a.at(-1).text === b.at(-1)?.text) keep(a.pop(), b.pop());
  // Past this size, the whole middle stays marked.
  if (a.length * b.length > MOST_CELLS) return;
  const width = b.length + 1;
  const longest = new Uint16Array((a.length + 1) * width);
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      const at = i * width + j;
      longest[at] =
        a[i].text === b[j].text
          ? longest[at + width + 1] + 1
          : Math.max(longest[at + width], longest[at + 1]);
    }
  }
  for (let i = 0, j = 0; i < a.length && j < b.length; ) {
    if (a[i].text === b[j].text) keep(a[i++], b[j++]);
    else if (longest[(i + 1) * width + j] >= longest[i * width + j + 1]) i++;
    else j++;
  }
}

/** Joins neighbours of one kind. A space counts as changed only between changed words. */
function joinRuns(tokens) {
  const runs = [];
  tokens.forEach(({ text, changed }, i) => {
    if (!text.trim()) changed = Boolean(tokens[i - 1]?.changed && tokens[i + 1]?.changed);
    if (runs.at(-1)?.changed === changed) runs.at(-1).text += text;
    else runs.push({ text, changed });
  });
  return runs;
}
