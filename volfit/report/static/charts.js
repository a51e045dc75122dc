// Draws the charts that charts.py describes. Traces differ in shape or dash as well as in colour.
const drawCharts = (() => {
  const DAY = 86400;
  const [INK, GREY, GRID, BLUE, RED, AMBER, GAP] =
    ["#1c2530", "#8b96a3", "#e8ebef", "#1f5fae", "#b3261e", "#9a5b00", "#f6d5d2"];

  // A path with one shape at each value.
  const shapes = (shape) => (plot, trace, first, last) => {
    const path = new Path2D();
    const zero = plot.valToPos(0, "y", true);
    for (let i = first; i <= last; i++) {
      const value = plot.data[trace][i];
      if (value === null) continue;
      const x = plot.valToPos(plot.data[0][i], "x", true);
      shape(path, x, plot.valToPos(value, "y", true), uPlot.pxRatio, zero);
    }
    return { stroke: path, fill: path };
  };
  const circle = (radius) => shapes((path, x, y, px) => {
    path.moveTo(x + radius * px, y);
    path.arc(x, y, radius * px, 0, 2 * Math.PI);
  });
  const polygon = (...corners) => shapes((path, x, y, px) => {
    corners.forEach(([dx, dy], i) => path[i ? "lineTo" : "moveTo"](x + dx * px, y + dy * px));
    path.closePath();
  });
  const spikes = shapes((path, x, y, px, zero) => {
    path.moveTo(x, zero);
    path.lineTo(x, y);
  });
  // A value with no neighbour has no line, so it gets a point.
  const lonePoints = {
    show: true, size: 4, fill: INK,
    filter: (plot, trace) => plot.data[trace].flatMap((value, i, all) =>
      value !== null && all[i - 1] == null && all[i + 1] == null ? [i] : []),
  };
  const STYLES = {
    bars: { stroke: GREY, width: 1.25, paths: spikes },
    columns: { stroke: GREY, width: 5, paths: spikes },
    line: { stroke: BLUE, width: 1.5 },
    fitted: { stroke: BLUE, width: 1.25, dash: [5, 3] },
    published: { stroke: INK, width: 1.5, points: lonePoints },
    forecast: { stroke: AMBER, width: 3.5 },
    reference: { stroke: INK, width: 1, dash: [2, 3] },
    dots: { stroke: BLUE, fill: BLUE, width: 1, paths: circle(1.8) },
    ring: { stroke: RED, width: 1.25, paths: circle(3.5) },
    breach: { stroke: RED, fill: RED, width: 1, paths: polygon([-4.5, -4], [4.5, -4], [0, 4.5]) },
    flag: { stroke: AMBER, width: 2, paths: polygon([-8, 0], [0, 8], [8, 0], [0, -8]) },
  };

  function unpack(trace, length) {
    const bytes = Uint8Array.from(atob(trace.values), (letter) => letter.charCodeAt(0));
    const values = Array(length).fill(null);
    new Float32Array(bytes.buffer).forEach((value, i) => {
      if (Number.isFinite(value)) values[trace.at ? trace.at[i] : i] = value;
    });
    return values;
  }

  function short(value, digits) {
    const rounded = Number(value.toPrecision(digits));
    return rounded && Math.abs(rounded) < 1e-4
      ? rounded.toExponential()
      : rounded.toLocaleString("en", { maximumFractionDigits: 12 });
  }

  const isoDate = (seconds) => new Date(1000 * seconds).toISOString().slice(0, 10);

  function dateTicks(plot, ticks, axis, space, step) {
    const parts = step >= 360 * DAY ? { year: "numeric" }
      : step >= 28 * DAY ? { month: "short", year: "numeric" } : { month: "short", day: "numeric" };
    return ticks.map((tick) => tick % DAY ? ""
      : new Date(1000 * tick).toLocaleDateString("en", { ...parts, timeZone: "UTC" }));
  }

  function options(spec, x, readout) {
    const isDated = spec.axis === "date";
    const place = { date: isoDate, day: (at) => `day ${at}`, number: (at) => `at ${short(at, 3)}` };
    const axis = {
      stroke: "#566270", font: `11px ${getComputedStyle(document.body).fontFamily}`,
      grid: { stroke: GRID, width: 1 }, ticks: { show: false },
    };
    const read = ({ cursor: { idx }, data }) => {
      const values = idx == null ? [] : spec.traces.flatMap(({ label }, i) =>
        data[i + 1][idx] === null ? [] : [`${label} ${short(data[i + 1][idx], 4)}${spec.unit}`]);
      readout.textContent = values.length ? [place[spec.axis](x[idx]), ...values].join(" · ") : "";
    };
    const shadeGap = (plot) => {
      const { ctx, bbox } = plot;
      const [from, to] = spec.gap.map((day) => plot.valToPos(day * (isDated ? DAY : 1), "x", true))
        .map((at) => Math.min(Math.max(at, bbox.left), bbox.left + bbox.width));
      ctx.save();
      ctx.fillStyle = GAP;
      ctx.fillRect(from, bbox.top, to - from, bbox.height);
      ctx.restore();
    };
    // Room at each end, so that a mark on the last day is whole.
    const padded = (plot, low, high) => [low - (high - low) / 80, high + (high - low) / 80];
    return {
      legend: { show: false },
      cursor: { y: false, points: { show: false } },
      padding: [8, 30, 0, 0], // half of a date's label may stand past the plot
      tzDate: (seconds) => uPlot.tzDate(new Date(1000 * seconds), "Etc/UTC"),
      scales: { x: { time: isDated, range: padded } },
      axes: [
        { ...axis, size: 26, space: 64, ...(isDated && { values: dateTicks }) },
        {
          ...axis, space: 28,
          size: (plot, labels) => 14 + 6.5 * Math.max(3, ...(labels ?? []).map((l) => l.length)),
          values: (plot, ticks) => ticks.map((tick) => short(tick, 8) + spec.unit),
        },
      ],
      series: [{}, ...spec.traces.map(({ style }) => ({ points: { show: false }, ...STYLES[style] }))],
      hooks: { setCursor: [read], drawClear: spec.gap ? [shadeGap] : [] },
    };
  }

  function addZoom(box, plot, x, opensOn) {
    const show = (count) => plot.setScale("x", { min: x.at(-count), max: x.at(-1) });
    const zoom = element("span", { className: "zoom" }, "Drag to zoom ");
    for (const [title, count] of [["Recent", opensOn], ["All", x.length]]) {
      zoom.append(element("button", { onclick: () => show(count) }, title));
    }
    const legend = box.closest("figure").querySelector(".legend");
    legend.querySelector(".zoom")?.remove();
    legend.append(zoom);
    show(opensOn);
  }

  const sizeOf = (box) => ({ width: box.clientWidth, height: box.clientHeight });

  function draw(box) {
    const spec = JSON.parse(box.dataset.chart);
    let sum = 0;
    const x = spec.steps.map((step) => (sum += step) * (spec.axis === "date" ? DAY : 1));
    const readout = element("output", { className: "readout" });
    box.replaceChildren(readout);
    const data = [x, ...spec.traces.map((trace) => unpack(trace, x.length))];
    const plot = new uPlot({ ...options(spec, x, readout), ...sizeOf(box) }, data, box);
    if (spec.opensOn) addZoom(box, plot, x, spec.opensOn);
    return plot;
  }

  let plots = [];
  const refit = () => plots.forEach((plot) => plot.setSize(sizeOf(plot.root.parentNode)));
  new ResizeObserver(refit).observe(document.body);
  matchMedia("print").addEventListener("change", refit);

  // Those of the view before are given up.
  return (view) => {
    plots.forEach((plot) => plot.destroy());
    plots = Array.from(view.querySelectorAll(".chart"), draw);
  };
})();
