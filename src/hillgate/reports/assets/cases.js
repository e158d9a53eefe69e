// The list of cases, and the ways to move in it. Only the page in view is in the document.

const PAGE = 25;
const list = byId("list");
// The filters, and perhaps a section, a page and an open case.
let place = {};
let page = 0;

const keptFilters = () => filtersOf((name) => place[name]);
const openIds = () => [...list.querySelectorAll(".case[open] .id")].map((id) => id.textContent);
const remember = ({ replace, isSearch } = {}) => writeAddress(place, { open: openIds(), isSearch }, replace);

function caseRow(c, isOpen, pattern) {
  const mark = (node) => {
    const targets = pattern ? node.querySelectorAll(".id, .gist, .text, .check > div, .about, .step p") : [];
    for (const target of targets) markMatches(target, pattern);
    for (const found of node.querySelectorAll(".fold mark")) unfold(found.closest(".sides"), true);
    return node;
  };
  const row = mark(el("details", "case", summary(c, gistFor(c, pattern))));
  const setOpen = (open) => {
    if (open && row.children.length === 1) row.append(detail(c, tryFor(c, pattern), mark));
    row.open = open;
  };
  row.firstChild.onclick = (event) => {
    event.preventDefault();
    setOpen(!row.open);
    const id = row.open ? c.id : openIds().at(-1);
    place = { ...keptFilters(), ...(id ? { case: id } : { page: page + 1 }) };
    remember();
  };
  setOpen(isOpen);
  return row;
}

/** `open` has the ids of the open cases, where the reader has been here before. */
function draw(open) {
  const { found, pattern, isLoose } = search(cases, place.search ?? "");
  const matches = narrowed(found, place);
  const [first] = matches;
  const opensItself = !(open || place.case || place.page) && (matches.length === 1 || first?.step);
  if (opensItself) place.case = first.id;
  const linked = matches.findIndex((c) => c.id === place.case);
  const pages = Math.ceil(matches.length / PAGE);
  const wanted = linked < 0 ? (parseInt(place.page) || 1) - 1 : Math.floor(linked / PAGE);
  page = Math.max(0, Math.min(wanted, pages - 1));
  const inView = matches.slice(page * PAGE, (page + 1) * PAGE);
  list.replaceChildren(...inView.map((c) => caseRow(c, (open ?? [place.case]).includes(c.id), pattern)));
  drawFilters(found, place);
  const [shown, all] = [matches, cases].map(({ length }) => grouped(length));
  byId("shown").textContent = shown === all && !pattern ? `${all}, worst first` : `${shown} of ${all}`;
  byId("loose").hidden = !(isLoose && matches.length);
  byId("missing").textContent = missingFrom(matches, place).join(" ");
  byId("none").hidden = matches.length > 0;
  byId("pager").hidden = pages < 2;
  byId("page").textContent = `Page ${page + 1} of ${grouped(pages)}`;
  byId("previous").disabled = page === 0;
  byId("next").disabled = page >= pages - 1;
}

function go(next, options) {
  place = { ...next };
  draw();
  remember(options);
}

/** Scrolls to what was asked for. A note about the address comes before its case. */
function reveal({ section, case: id }) {
  const row = id && !byId("missing").textContent && list.querySelector(".case[open]");
  (byId(section) ?? (row || byId("cases"))).scrollIntoView();
  (byId(section) ?? (row || list).querySelector("summary") ?? byId("cases")).focus({ preventScroll: true });
}

function jump(next) {
  go(next);
  reveal(next);
}

function followAddress() {
  const asked = placeOf(location.hash);
  if (history.state) {
    // After a reload or a step back, the browser scrolls to where the reader was.
    place = asked;
    draw(history.state.open);
  } else {
    go(asked, { replace: true });
    if (Object.values(asked).some(Boolean)) reveal(asked);
  }
}

form.oninput = ({ target }) => {
  // One search is one step back, however many keys it took.
  const isSearch = target === fields.search;
  go(filtersOf((name) => fields[name].value), { isSearch, replace: isSearch && history.state?.isSearch });
};
form.onsubmit = (event) => event.preventDefault();
form.onreset = () => go({});
byId("previous").onclick = () => jump({ ...keptFilters(), page });
byId("next").onclick = () => jump({ ...keptFilters(), page: page + 2 });
for (const shortcut of document.querySelectorAll("[data-filter]")) {
  shortcut.onclick = () => jump({ [shortcut.dataset.filter]: shortcut.dataset.value });
}
document.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const asked = placeOf(link.hash);
  const isOwn = link.matches(".link");
  if (!isOwn && !asked.section) return jump(asked);
  // A section's link, or an open case's own, leaves the list as it is.
  place = isOwn ? { ...keptFilters(), ...asked } : { ...place, ...asked };
  remember();
  if (isOwn) copy(link.href, link);
  else reveal(asked);
});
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
window.onpopstate = followAddress;
// Firefox does not scroll back after a forced reload.
window.onbeforeunload = () => history.replaceState({ ...history.state, scrollY }, "");
followAddress();
if (history.state.scrollY) scrollTo(0, history.state.scrollY);
