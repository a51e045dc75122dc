// Shows the series or the book that the address names, so that links and the Back button work.
(() => {
  const ADDRESS = /^#(series|book)=(.*)/s;
  const [summary, view, body, back, previous, next] =
    ["summary", "view", "view-body", "back", "previous", "next"].map((id) => document.getElementById(id));
  const embedded = new Map(
    Array.from(document.querySelectorAll("template[data-view]"), (one) => [one.dataset.view, one]));
  let left = { scroll: 0, focus: null };

  // A name that is typed by hand may be encoded in part, or not at all.
  function rowOf(kind, typed) {
    const name = new URLSearchParams(`name=${typed.replace(/[+&]/g, encodeURIComponent)}`).get("name");
    return seriesTable.find(name, kind === "book" ? seriesTable.groups : undefined);
  }

  // From the page's own run, even if a later one has come since.
  async function fetched(kind, { name }) {
    try {
      const response = await fetch(
        new URL(`${view.dataset.served}${kind}?${new URLSearchParams({ name })}`, location.origin));
      if (!response.ok) throw new Error((await response.json()).detail);
      return element("template", { innerHTML: await response.text() }).content;
    } catch (error) {
      return element("p", { className: "notice" }, `The server did not give this ${kind}: ${error.message}`);
    }
  }

  function contentOf(kind, row) {
    if (!row) return element("p", { className: "notice" }, `This report has no such ${kind}.`);
    if ("served" in view.dataset) return fetched(kind, row);
    return embedded.get(row.link)?.content.cloneNode(true) ?? seriesTable.brief(row);
  }

  function pointTo(anchor, link) {
    if (link) anchor.href = link;
    else anchor.removeAttribute("href");
  }

  async function route() {
    const link = location.hash;
    const [, kind, typed] = link.match(ADDRESS) ?? [];
    if (!kind) {
      if (view.hidden) return;
      [view.hidden, summary.hidden] = [true, false];
      drawCharts(summary);
      left.focus?.focus({ preventScroll: true });
      scrollTo(0, left.scroll);
      document.getElementById(link.slice(1))?.scrollIntoView();
      return;
    }
    if (view.hidden) left = { scroll: scrollY, focus: document.activeElement };
    document.body.ariaBusy = true;
    const row = rowOf(kind, typed);
    const content = await contentOf(kind, row);
    document.body.ariaBusy = null;
    if (link !== location.hash) return;
    [view.hidden, summary.hidden] = [false, true];
    body.replaceChildren(content);
    const links = kind === "book" ? seriesTable.groups.map((one) => one.link) : seriesTable.links();
    const place = links.indexOf(row?.link);
    pointTo(previous, links[place - 1]);
    pointTo(next, links[place + 1]);
    drawCharts(body);
    body.focus({ preventScroll: true });
    scrollTo(0, 0);
  }

  addEventListener("keydown", ({ key, altKey, ctrlKey, metaKey, shiftKey }) => {
    if (view.hidden || altKey || ctrlKey || metaKey || shiftKey) return;
    ({ Escape: back, ArrowLeft: previous, ArrowRight: next })[key]?.click();
  });
  addEventListener("hashchange", route);
  drawCharts(summary);
  route();
})();
