// The filters above the list of cases.

const cases = [...document.querySelectorAll("script.cases")].flatMap((block) =>
  JSON.parse(block.textContent),
);
const form = byId("filters");
const fields = form.elements;
// A case's values for each filter. They are names, so that a link means the same in another run.
const FACETS = {
  status: (c) => [c.status],
  change: (c) => (c.change ? [c.change] : []),
  mark: (c) => c.badges?.filter((badge) => badge !== c.change) ?? [],
  tag: (c) => c.tags ?? [],
  theme: (c) => (c.theme === undefined ? [] : [themes[c.theme].name]),
};
const FILTERS = ["search", ...Object.keys(FACETS)];
const choices = {};

for (const name in FACETS) {
  const values = [...new Set(cases.flatMap(FACETS[name]))];
  if (name === "tag") values.sort(new Intl.Collator("en", { numeric: true }).compare);
  for (const value of values) fields[name].add(new Option("", value));
  fields[name].hidden = !values.length;
  choices[name] = new Set(values);
}

const filtersOf = (source) => Object.fromEntries(FILTERS.map((name) => [name, source(name)]));
// A filter whose value no case has is off.
const isOn = (place, name) => choices[name].has(place[name]);

function narrowed(found, place, except) {
  const chosen = Object.keys(FACETS).filter((name) => isOn(place, name) && name !== except);
  return found.filter((c) => chosen.every((name) => FACETS[name](c).includes(place[name])));
}

/** Each choice says how many cases it would list, given the other filters. */
function drawFilters(found, place) {
  if (fields.search.value !== (place.search ?? "")) fields.search.value = place.search ?? "";
  for (const name in FACETS) {
    const tally = new Map();
    for (const value of narrowed(found, place, name).flatMap(FACETS[name])) {
      tally.set(value, (tally.get(value) ?? 0) + 1);
    }
    for (const option of [...fields[name].options].slice(1)) {
      option.text = `${option.value} (${grouped(tally.get(option.value) ?? 0)})`;
    }
    fields[name].value = isOn(place, name) ? place[name] : "";
    fields[name].classList.toggle("set", isOn(place, name));
  }
}

/** A sentence for each thing that the address names and the list lacks. */
function missingFrom(matches, place) {
  const gone = Object.keys(FACETS).filter((name) => place[name] && !isOn(place, name));
  const notes = gone.map((name) => `No case in this run has the ${name} “${place[name]}”, so that filter is off.`);
  const isLinked = (c) => c.id === place.case;
  if (place.case && !matches.some(isLinked)) {
    notes.push(`${cases.some(isLinked) ? "The filters hide the" : "This run has no"} case “${place.case}”.`);
  }
  return notes;
}
