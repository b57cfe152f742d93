// Plotly draws a chart, and zooms it. Reading a value is done here, so that pointer, finger and keyboard agree.

const BANDED_RANKS = 4;
const GREY = "#8a939d";

// Plotly reads tags in a title.
const asText = (text) => text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const leastBy = (items, measure) => items.reduce((best, item) => (measure(item) < measure(best) ? item : best));

function bandTrace(line, opacity) {
  return {
    x: [...line.x, ...[...line.x].reverse()],
    y: [...line.high, ...[...line.low].reverse()],
    mode: "none", fill: "toself", fillcolor: line.colour ?? GREY, opacity,
  };
}

// Several lines go into one trace, with gaps between them, since hundreds of traces are slow to draw.
function lineTrace(lines, width, opacity) {
  const color = lines[0].colour ?? GREY;
  return {
    x: lines.flatMap((line) => [...line.x, null]),
    y: lines.flatMap((line) => [...line.y, null]),
    mode: "lines", line: { color, width, simplify: false }, opacity,
  };
}

// A dot ends each line, or one of a single point would not show.
function endsTrace(lines, opacity) {
  return {
    x: lines.map((line) => line.x.at(-1)),
    y: lines.map((line) => line.y.at(-1)),
    mode: "markers", marker: { color: lines.map((line) => line.colour ?? GREY), size: 5 }, opacity,
  };
}

// From the back to the front, so the best comes last.
function traces(lines, chosenRanks) {
  const worstFirst = [...lines].reverse();
  const chosen = worstFirst.filter((line) => chosenRanks.has(line.rank));
  const others = worstFirst.filter((line) => !chosenRanks.has(line.rank));
  const grey = others.filter((line) => !line.colour);
  const fade = chosen.length ? 0.15 : 1;
  return [
    ...others.filter((line) => line.rank <= BANDED_RANKS).map((line) => bandTrace(line, 0.14 * fade)),
    ...(grey.length ? [lineTrace(grey, 1, 0.6 * fade)] : []),
    ...others.filter((line) => line.colour).map((line) => lineTrace([line], 2, fade)),
    endsTrace(others, fade),
    ...chosen.flatMap((line) => [bandTrace(line, 0.22), lineTrace([line], 2.6, 1)]),
    endsTrace(chosen, 1),
  ];
}

// The distance from a point to the stretch between two others, all in pixels.
function distanceToStretch([x, y], [fromX, fromY], [toX, toY]) {
  const [width, height] = [toX - fromX, toY - fromY];
  const along = clamp(((x - fromX) * width + (y - fromY) * height) / (width ** 2 + height ** 2 || 1), 0, 1);
  return Math.hypot(x - fromX - along * width, y - fromY - along * height);
}

class Chart {
  constructor(element) {
    const { xTitle, yTitle, lines } = JSON.parse(element.dataset.chart);
    this.element = element;
    this.lines = lines;
    this.plot = element.querySelector(".canvas");
    this.chosen = new Set();
    this.cursor = null;
    const axis = (title) => ({ title: { text: asText(title), standoff: 8 }, automargin: true, zeroline: false });
    this.layout = {
      xaxis: { ...axis(xTitle), rangemode: "tozero" },
      yaxis: axis(yTitle),
      margin: { l: 10, r: 14, t: 10, b: 10 },
      font: { family: "system-ui, sans-serif", size: 12 },
      paper_bgcolor: "rgba(0,0,0,0)", plot_bgcolor: "rgba(0,0,0,0)",
      showlegend: false, hovermode: false,
      dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // a finger must scroll the page
    };
    this.draw().then(() => {
      // The axes stay as they are from here on, or singling out a line would move them.
      this.plot.layout.xaxis.autorange = this.plot.layout.yaxis.autorange = false;
      this.plot.on("plotly_relayout", () => this.placeCursor());
    });
    for (const type of ["pointermove", "pointerdown"]) {
      element.addEventListener(type, (event) => this.show(this.nearest([event.clientX, event.clientY])));
    }
    element.addEventListener("pointerleave", (event) => event.pointerType === "touch" || this.show(null));
    element.addEventListener("focus", () => this.cursor || this.showEndOfFirstLine());
    element.addEventListener("blur", () => this.show(null));
    element.addEventListener("keydown", (event) => this.move(event));
  }

  draw() {
    const config = { displayModeBar: false, responsive: true, showTips: false };
    return Plotly.react(this.plot, traces(this.lines, this.chosen), this.layout, config);
  }

  choose(ranks) {
    this.chosen = ranks;
    this.draw();
  }

  // While some lines are singled out, only they are read.
  get readable() {
    const chosen = this.lines.filter((line) => this.chosen.has(line.rank));
    return chosen.length ? chosen : this.lines;
  }

  // A function from a point of a line to its place in the window.
  pixels() {
    const area = this.plot.querySelector(".nsewdrag").getBoundingClientRect();
    const share = (value, [start, end]) => (value - start) / (end - start);
    const { xaxis, yaxis } = this.plot.layout;
    return (line, index) => [
      area.left + area.width * share(line.x[index], xaxis.range),
      area.bottom - area.height * share(line.y[index], yaxis.range),
    ];
  }

  // The line that passes closest, and its point that is nearest along the x axis.
  nearest(pointer) {
    const place = this.pixels();
    const candidates = this.readable.map((line) => {
      const points = line.x.map((_, index) => place(line, index));
      const distances = points.map((point, index) => distanceToStretch(pointer, point, points[index + 1] ?? point));
      const index = leastBy([...points.keys()], (each) => Math.abs(points[each][0] - pointer[0]));
      return { line, index, distance: Math.min(...distances) };
    });
    return leastBy(candidates, (candidate) => candidate.distance);
  }

  showEndOfFirstLine() {
    const [line] = this.readable;
    this.show({ line, index: line.x.length - 1 });
  }

  move(event) {
    const along = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
    const across = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (event.key === "Escape") this.show(null);
    if (!(along || across) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    if (!this.cursor) return this.showEndOfFirstLine();
    const { line, index } = this.cursor;
    if (along) return this.show({ line, index: clamp(index + along, 0, line.x.length - 1) });
    const lines = this.readable;
    const next = lines[clamp(lines.indexOf(line) + across, 0, lines.length - 1)];
    this.show({ line: next, index: leastBy([...next.x.keys()], (each) => Math.abs(next.x[each] - line.x[index])) });
  }

  show(cursor) {
    const readout = this.element.querySelector(".readout");
    const isSame = cursor?.line === this.cursor?.line && cursor?.index === this.cursor?.index;
    this.cursor = cursor;
    if (isSame) return; // a screen reader would say it again
    this.element.classList.toggle("reading", Boolean(cursor));
    readout.textContent = cursor ? `${cursor.line.label}\n${cursor.line.readings[cursor.index]}` : "";
    this.placeCursor();
  }

  placeCursor() {
    const { cursor } = this;
    if (!cursor) return;
    const [marker, readout] = [".marker", ".readout"].map((name) => this.element.querySelector(name));
    const box = this.element.getBoundingClientRect();
    const [windowX, windowY] = this.pixels()(cursor.line, cursor.index);
    const [x, y] = [clamp(windowX - box.left, 0, box.width), clamp(windowY - box.top, 0, box.height)];
    this.element.style.setProperty("--c", cursor.line.colour ?? GREY);
    marker.style.translate = `${x - 1}px ${y - 1}px`;
    const left = clamp(x - readout.offsetWidth / 2, 4, box.width - readout.offsetWidth - 6);
    const above = y - readout.offsetHeight - 16;
    readout.style.translate = `${left}px ${above > 0 ? above : y + 16}px`;
  }
}
