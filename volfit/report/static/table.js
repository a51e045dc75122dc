// Sorts, searches and filters the rows of table.py. Only those on show are put in the document.
const element = (tag, properties, ...children) => {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
};

const seriesTable = (() => {
  const table = document.getElementById("series");
  if (!table) return { find: () => undefined, links: () => [], groups: [] };
  const [search, count, more] = ["search", "count", "more"].map((id) => document.getElementById(id));
  const headers = [...table.tHead.rows[0].cells];
  const filters = [...document.querySelectorAll("[data-tag]")];
  const page = Number(table.dataset.page);
  const rows = JSON.parse(document.getElementById("rows").textContent).map(([name, link, tags, cells, also]) =>
    ({ name, link, tags, also, cells: cells.map(([text, order, badge, aside]) => ({ text, order, badge, aside })) }));
  const found = document.getElementById("groups");
  const groups = JSON.parse(found.dataset.groups).map(([name, link]) => ({ name, link })); // books and tags
  const collator = new Intl.Collator("en", { numeric: true });
  let [matching, best, tag, limit] = [rows, undefined, "", page];

  const contentOf = ({ text, badge, aside }) => [
    badge ? element("span", { className: `badge ${badge}` }, text) : text,
    ...(aside ? [" ", element("small", {}, aside)] : []),
  ];
  const worded = (text) => text.split(/`([^`]+)`/).map((part, i) => i % 2 ? element("code", {}, part) : part);
  // On paper a note has a line of its own, under its row.
  const noteOf = ({ text }) => !table.matches(".noted") || text === "–" ? []
    : [element("tr", { className: "whole-note" }, element("td", { colSpan: headers.length - 1 }, ...worded(text)))];
  const elementsOf = (row) => [
    element("tr", {},
      element("th", {}, element("a", { href: row.link }, row.name)),
      ...row.cells.map((cell) => element("td", {}, ...contentOf(cell)))),
    ...noteOf(row.cells.at(-1)),
  ];

  // Figures are left out, or a search for the name 10 would match most rows.
  const wordsOf = (row) => row.words ??=
    [row.name, row.also, ...row.cells.map((cell) => cell.order === null ? cell.text : cell.badge)].join(" ").toLowerCase();

  function show() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    matching = rows.filter((row) =>
      (!tag || row.tags.includes(tag)) && words.every((word) => wordsOf(row).includes(word)));
    // The name itself, then names that start with it or hold it, and only then notes.
    const sought = words.join(" ");
    const closeness = (name) => (name === sought) + name.startsWith(sought) + name.includes(sought);
    const closer = (a, b) => closeness(b.name.toLowerCase()) - closeness(a.name.toLowerCase());
    if (sought) matching.sort(closer);
    const named = groups.filter(({ name }) => sought && words.every((word) => name.toLowerCase().includes(word)))
      .sort((a, b) => closer(a, b) || a.name.length - b.name.length);
    [best] = [matching[0], named[0]].filter(Boolean).sort(closer);
    found.hidden = !named.length;
    found.replaceChildren("Books and tags: ", ...named.slice(0, 30).flatMap(({ name, link }, i) =>
      [i ? ", " : "", element("a", { href: link }, name)]), named.length > 30 ? ", …" : "");
    const shown = matching.slice(0, limit);
    table.tBodies[0].replaceChildren(...shown.flatMap(elementsOf));
    const [some, all] = [shown.length, matching.length].map((n) => n.toLocaleString("en"));
    const narrowed = matching.length < rows.length ? " that match" : "";
    count.textContent = matching.length ? `Showing ${some} of ${all}${narrowed}.` : "No series match.";
    more.hidden = shown.length === matching.length;
  }

  // Figures start with the largest and text with A. A dash is last either way.
  function sortBy(column, order) {
    const header = headers[column];
    const cellOf = (row) => row.cells[column - 1] ?? { text: row.name, order: null };
    const isFigure = rows.some((row) => cellOf(row).order !== null);
    const flipped = header.ariaSort ? header.ariaSort === "ascending" : isFigure;
    const descending = order ? order === "descending" : flipped;
    for (const other of headers) other.ariaSort = null;
    header.ariaSort = descending ? "descending" : "ascending";
    const compare = isFigure ? (a, b) => a.order - b.order : (a, b) => collator.compare(a.text, b.text);
    rows.sort((...pair) => {
      const [a, b] = pair.map(cellOf);
      return (a.text === "–") - (b.text === "–") || (descending ? -1 : 1) * compare(a, b);
    });
    show();
  }

  function filterBy(wanted) {
    [tag, limit] = [wanted, page];
    for (const button of filters) button.ariaPressed = button.dataset.tag === tag;
    show();
  }

  // The address holds the search, the filter and the sort, so a reload or a link keeps them.
  const titleOf = (header) => header?.textContent.trim();
  function remember() {
    const sorted = headers.find((header) => header.ariaSort);
    const state = { q: search.value, show: tag, sort: titleOf(sorted), order: sorted?.ariaSort };
    const address = new URL(location);
    address.search = new URLSearchParams(Object.entries(state).filter(([, value]) => value));
    history.replaceState(null, "", address);
  }

  function recall() {
    const state = new URLSearchParams(location.search);
    const column = headers.findIndex((header) => titleOf(header) === state.get("sort"));
    search.value = state.get("q") ?? "";
    if (column >= 0) sortBy(column, state.get("order"));
    filterBy(filters.find((button) => button.dataset.tag === state.get("show"))?.dataset.tag ?? "");
  }

  const on = (target, event, change) => target.addEventListener(event, () => {
    change();
    remember();
  });
  headers.forEach((header, column) => on(header, "click", () => sortBy(column)));
  for (const button of filters) on(button, "click", () => filterBy(button.dataset.tag));
  for (const link of document.querySelectorAll("[data-filter]")) {
    on(link, "click", () => {
      search.value = "";
      filterBy(link.dataset.filter);
    });
  }
  on(search, "input", () => filterBy(tag));
  search.addEventListener("keydown", ({ key }) => {
    if (key === "Enter" && search.value.trim() && best) location.hash = best.link;
  });
  document.getElementById("to-search")?.addEventListener("click", () => setTimeout(() => search.focus(), 50));
  more.addEventListener("click", () => {
    limit *= 3;
    show();
  });
  // Anywhere on a row opens it, unless the click ends a selection of text.
  table.tBodies[0].addEventListener("click", ({ target }) => {
    if (!target.closest("a") && getSelection().isCollapsed) target.closest("tr")?.querySelector("a")?.click();
  });
  // A note may be cut short, so pointing at it shows the whole.
  table.addEventListener("mouseover", ({ target }) => {
    if (target.scrollWidth > target.clientWidth) target.title = target.textContent;
  });
  // The header can follow the page down only while the table need not scroll sideways.
  const frame = table.parentNode;
  const resized = new ResizeObserver(() =>
    frame.classList.toggle("fits", table.offsetWidth <= frame.clientWidth));
  [frame, table].forEach((one) => resized.observe(one));
  recall();

  // What the table knows of a series or a book whose view was left out.
  function brief({ name, cells = [] }) {
    const content = document.getElementById("brief").content.cloneNode(true);
    if (!cells.length) content.querySelector(".name").append(name);
    cells.forEach((cell, i) => {
      const header = headers[i + 1];
      if (cell.text === "–") return;
      if (i === 0) content.querySelector(".name").append(name, " ", ...contentOf(cell));
      else if (header.matches(".note")) content.querySelector(".reason").append(cell.text);
      else content.querySelector(".tiles").append(element("div", {},
        element("dt", {}, ...header.firstChild.cloneNode(true).childNodes),
        element("dd", {}, ...contentOf(cell))));
    });
    return content;
  }

  return {
    brief,
    groups,
    find: (name, among = rows) => among.find((row) => row.name === name)
      ?? among.find((row) => row.name.toLowerCase() === name.toLowerCase()),
    links: () => [...new Set(matching.map((row) => row.link))],
  };
})();
