// Shows the series that the address names, so that links and the Back button work.
(() => {
  const PREFIX = "#series=";
  const [summary, view, body, back, previous, next] =
    ["summary", "view", "view-body", "back", "previous", "next"].map((id) => document.getElementById(id));
  const embedded = new Map(
    Array.from(document.querySelectorAll("template[data-view]"), (one) => [one.dataset.view, one]));
  let left = { scroll: 0, focus: null };

  // A name that is typed by hand may be encoded in part, or not at all.
  function rowOf(link) {
    const typed = link.slice(PREFIX.length);
    const name = new URLSearchParams(`name=${typed.replace(/[+&]/g, encodeURIComponent)}`).get("name");
    return seriesTable.find(name);
  }

  // From the page's own run, even if a later one has come since.
  async function fetched({ name }) {
    try {
      const response = await fetch(
        new URL(`${view.dataset.served}?${new URLSearchParams({ name })}`, location.origin));
      if (!response.ok) throw new Error((await response.json()).detail);
      return element("template", { innerHTML: await response.text() }).content;
    } catch (error) {
      return element("p", { className: "notice" }, `The server did not give this series: ${error.message}`);
    }
  }

  function contentOf(row) {
    if (!row) return element("p", { className: "notice" }, "This report has no such series.");
    if ("served" in view.dataset) return fetched(row);
    return embedded.get(row.link)?.content.cloneNode(true) ?? seriesTable.brief(row);
  }

  function pointTo(anchor, link) {
    if (link) anchor.href = link;
    else anchor.removeAttribute("href");
  }

  async function route() {
    const link = location.hash;
    if (!link.startsWith(PREFIX)) {
      if (view.hidden) return;
      [view.hidden, summary.hidden] = [true, false];
      drawCharts(summary);
      left.focus?.focus({ preventScroll: true });
      scrollTo(0, left.scroll);
      return;
    }
    if (view.hidden) left = { scroll: scrollY, focus: document.activeElement };
    document.body.ariaBusy = true;
    const row = rowOf(link);
    const content = await contentOf(row);
    document.body.ariaBusy = null;
    if (link !== location.hash) return;
    [view.hidden, summary.hidden] = [false, true];
    body.replaceChildren(content);
    const links = seriesTable.links();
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
