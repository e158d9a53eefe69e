// The list of cases: filters, search and pages. Only the page in view is in the document.

const PAGE = 25;
const cases = [...document.querySelectorAll("script.cases")].flatMap((block) =>
  JSON.parse(block.textContent),
);
const form = byId("filters");
const list = byId("list");
const fields = form.elements;
const FACETS = {
  status: (c) => [c.status],
  change: (c) => (c.change ? [c.change] : []),
  tag: (c) => c.tags ?? [],
  theme: (c) => (c.theme === undefined ? [] : [String(c.theme)]),
};
const FILTERS = ["search", ...Object.keys(FACETS)];
// The filters, and perhaps a page and an open case.
let place = {};
let page = 0;

const filtersOf = (source) => Object.fromEntries(FILTERS.map((name) => [name, source(name)]));
const keptFilters = () => filtersOf((name) => place[name]);

function narrowed(found, except) {
  const chosen = Object.keys(FACETS).filter((name) => place[name] && name !== except);
  return found.filter((c) => chosen.every((name) => FACETS[name](c).includes(place[name])));
}

function addChoices(name) {
  const values = [...new Set(cases.flatMap(FACETS[name]))];
  if (name === "tag" || name === "theme") values.sort(new Intl.Collator("en", { numeric: true }).compare);
  for (const value of values) fields[name].add(new Option("", value));
  fields[name].hidden = !values.length;
}

/** Each choice says how many cases it would list, given the other filters. */
function countChoices(name, found) {
  const tally = new Map();
  for (const value of narrowed(found, name).flatMap(FACETS[name])) {
    tally.set(value, (tally.get(value) ?? 0) + 1);
  }
  for (const option of [...fields[name].options].slice(1)) {
    const label = name === "theme" ? themeNames[option.value] : option.value;
    option.text = `${label} (${grouped(tally.get(option.value) ?? 0)})`;
  }
  fields[name].classList.toggle("set", Boolean(place[name]));
}

function caseRow(c, isOpen, pattern) {
  const mark = (node) => {
    const targets = pattern ? node.querySelectorAll(".id, .gist, .text, .reason") : [];
    for (const target of targets) markMatches(target, pattern);
    for (const found of node.querySelectorAll(".fold mark")) found.closest(".fold").classList.add("open");
  };
  const row = el("details", "case", summary(c, gistFor(c, pattern)));
  const fill = () => row.children.length === 1 && row.append(detail(c, mark));
  mark(row);
  row.firstChild.onclick = () => {
    fill();
    const closing = place.case === c.id ? "" : place.case;
    place = { ...place, case: row.open ? closing : c.id };
    writeAddress(place);
  };
  if (isOpen) fill();
  row.open = isOpen;
  return row;
}

function draw() {
  for (const name of FILTERS) {
    if (fields[name].value !== (place[name] ?? "")) fields[name].value = place[name] ?? "";
  }
  const { found, pattern, isLoose } = search(cases, place.search ?? "");
  for (const name in FACETS) countChoices(name, found);
  const matches = narrowed(found);
  const linked = matches.findIndex((c) => c.id === place.case);
  const pages = Math.ceil(matches.length / PAGE);
  const wanted = linked < 0 ? (parseInt(place.page) || 1) - 1 : Math.floor(linked / PAGE);
  page = Math.max(0, Math.min(wanted, pages - 1));
  const first = matches[0];
  const opened = matches[linked] ?? (!place.case && (matches.length === 1 || first?.step) && first);
  const inView = matches.slice(page * PAGE, (page + 1) * PAGE);
  list.replaceChildren(...inView.map((c) => caseRow(c, c === opened, pattern)));
  const [shown, all] = [matches, cases].map(({ length }) => grouped(length));
  byId("shown").textContent = shown === all && !pattern ? `${all}, worst first` : `${shown} of ${all}`;
  byId("loose").hidden = !(isLoose && matches.length);
  byId("unknown").hidden = !place.case || linked >= 0;
  byId("none").hidden = matches.length > 0;
  byId("pager").hidden = pages < 2;
  byId("page").textContent = `Page ${page + 1} of ${grouped(pages)}`;
  byId("previous").disabled = page === 0;
  byId("next").disabled = page >= pages - 1;
}

function go(next, options) {
  place = next;
  writeAddress(place, options);
  draw();
}

function goToList() {
  const row = place.case && list.querySelector(".case[open]");
  (row || byId("cases")).scrollIntoView();
  ((row || list).querySelector("summary") ?? byId("cases")).focus({ preventScroll: true });
}

function followAddress() {
  place = readAddress();
  draw();
  if (Object.values(place).some(Boolean)) goToList();
}

form.oninput = ({ target }) => {
  // One search is one step back, however many keys it took.
  const replace = target === fields.search && Boolean(place.search) && !place.case;
  go(filtersOf((name) => fields[name].value), { replace });
};
form.onsubmit = (event) => event.preventDefault();
form.onreset = () => go({});
for (const [id, step] of [["previous", -1], ["next", 1]]) {
  byId(id).onclick = () => {
    go({ ...keptFilters(), page: page + 1 + step });
    goToList();
  };
}
for (const shortcut of document.querySelectorAll("[data-filter]")) {
  shortcut.onclick = () => {
    go({ [shortcut.dataset.filter]: shortcut.dataset.value });
    goToList();
  };
}
document.onkeydown = (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const step = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
  const target =
    event.key === "/" && event.target !== fields.search
      ? fields.search
      : step && event.target.matches(".case > summary") && event.target.parentNode[step]?.firstChild;
  if (target) {
    event.preventDefault();
    target.focus();
  }
};
history.scrollRestoration = "manual";
window.onhashchange = followAddress;
Object.keys(FACETS).forEach(addChoices);
followAddress();
