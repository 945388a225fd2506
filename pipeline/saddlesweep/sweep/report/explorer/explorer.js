// The diagram to explore, drawn with BokehJS from the data that __init__.py packs.
// Users' text enters the page as text nodes alone, and a plot as PlainText, which is never TeX.
const ARRAYS = { int8: Int8Array, int32: Int32Array, float32: Float32Array, float64: Float64Array };
const MARKERS = ["circle", "diamond", "square", "triangle"];
const INK = "#111", ALARM = "#d00000", NO_VALUE = "#e4e4e4", CURVE = "#0072b2";
const OUTCOMES = {
  solved: ["#0072b2", "solved"],
  partly: ["#f0e442", "partly solved"],
  unsolved: [INK, "no trial solved"],
  missing: ["white", "results missing"],
};
// By kind: its name, its width and its dashes.
const BOUNDARIES = {
  "": ["boundary, by root finding", 1.5, []],
  continuous: ["continuous transition", 1.5, []],
  first_order: ["first-order transition", 3.5, []],
  edge: ["end of the solution", 1.8, [8, 3, 2, 3]],
  spinodal: ["spinodal", 1.8, [6, 4]],
  stability: ["limit of stability", 2.2, [2, 3]],
  jump: ["f jumps: a solution is missing", 3.5, [2, 2]],
};
const MAX_DOTS = 30; // along an axis: a finer grid needs no dots
const REACH = 12; // pixels within which the pointer means a marker
const HAS_MOUSE = !matchMedia("(pointer: coarse)").matches;

const bytes = (base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));

function unpack(script) {
  const packed = new Blob([bytes(script.textContent)]).stream();
  return new Response(packed.pipeThrough(new DecompressionStream("deflate"))).text();
}

function add(parent, tag, className = "", ...content) {
  const element = parent.appendChild(document.createElement(tag));
  if (className) element.className = className;
  element.append(...content);
  return element;
}

function number(value, digits = 6) {
  if (Number.isNaN(value)) return "no value";
  if (!Number.isFinite(value)) return value > 0 ? "∞" : "-∞";
  const rounded = Number(value.toPrecision(digits)), size = Math.abs(rounded);
  return size >= 1e7 || (size > 0 && size < 1e-4) ? rounded.toExponential() : String(rounded);
}

const finite = (values) => Float64Array.from(values, (value) => (Number.isFinite(value) ? value : NaN));
const explained = (name, meaning) => (meaning ? `${name}: ${meaning}` : name);
const spaced = (name) => name.replaceAll("_", " ");

// An axis label has no room for a long meaning, which the note under the plot gives.
function title({ name, meaning }) {
  return new Bokeh.PlainText({ text: meaning && name.length + meaning.length < 42 ? `${name}, ${meaning}` : name });
}

// The least and the greatest finite number, apart even where all are equal.
function limits(columns, isLog) {
  let low = Infinity, high = -Infinity;
  for (const column of columns) {
    for (const value of column) {
      if (Number.isFinite(value) && (value > 0 || !isLog)) [low, high] = [Math.min(low, value), Math.max(high, value)];
    }
  }
  if (low > high) return null;
  return low < high ? [low, high] : [low - (Math.abs(low) / 10 || 1), high + (Math.abs(low) / 10 || 1)];
}

// Where `value` lies between the ends of a range, from 0 to 1, and back.
const shareOf = (value, [start, end], isLog) => (isLog ? Math.log(value / start) / Math.log(end / start) : (value - start) / (end - start));
const atShare = (share, [start, end], isLog) => (isLog ? start * (end / start) ** share : start + (end - start) * share);

// The ticks of the part of an axis that is in view. Bokeh's own serve, with two exceptions: they know
// nothing of strips, and over a decade or two they go in equal steps, which leaves the start bare.
function ticksOf({ log, ends, strips }, [start, end]) {
  const [low, high] = strips.length ? [Math.max(start, ends[0]), Math.min(end, ends[1])] : [start, end];
  const decades = Math.log10(high / low), isShortLog = log && decades >= 0.7 && decades <= 2.5;
  const [ticker, formatter] = log ? [new Bokeh.LogTicker(), new Bokeh.LogTickFormatter()] : [new Bokeh.BasicTicker(), new Bokeh.BasicTickFormatter()];
  if (!isShortLog && !strips.length) return { ticker, formatter, major_label_overrides: new Map() };
  const times = (digits) => [0, 1, 2, 3].flatMap((step) => digits.map((digit) => Number(`${digit}e${Math.floor(Math.log10(low)) + step}`)));
  const found = isShortLog ? { major: times([1, 2, 5]), minor: times([3, 4, 6, 7, 8, 9]) } : low < high ? ticker.get_ticks(low, high) : { major: [], minor: [] };
  const [major, minor] = [found.major, found.minor].map((ticks) => ticks.filter((tick) => low <= tick && tick <= high));
  const labels = new Map([...major.map((tick) => [tick, number(tick, 12)]), ...strips.map(([text, at]) => [at, text])]);
  return {
    ticker: new Bokeh.FixedTicker({ ticks: [...labels.keys()], minor_ticks: minor }),
    formatter: new Bokeh.BasicTickFormatter(),
    major_label_overrides: labels,
  };
}

class Explorer {
  constructor(root, data) {
    this.data = data;
    this.phases = new Map(data.phases);
    this.isMap = data.axes.length === 2;
    this.panel = data.panels.find((panel) => panel.grid) ?? data.panels[0];
    this.root = root;
    this.addControls(add(root, "div", "menus"));
    this.fixed = add(root, "p", "note fixed");
    const beside = add(root, "div", "beside");
    this.frame = add(beside, "div", "plot");
    const aside = add(beside, "div", "aside");
    this.readout = add(aside, "div", "readout");
    this.readout.ariaLive = "polite";
    this.legend = add(aside, "ul", "legend");
    this.note = add(root, "p", "note limits");
    this.drawn = Promise.resolve();
  }

  addControls(parent) {
    const { data } = this;
    const menu = (text, name, options, onchange) => {
      const select = add(add(parent, "label", "", `${text} `), "select");
      // After Back, a browser would restore a choice without telling us.
      Object.assign(select, { name, autocomplete: "off", onchange });
      for (const [value, words] of options) select.add(new Option(words, value));
      return select;
    };
    const shown = data.observables.map(({ name }, index) => [index, name]);
    if (this.phases.size && (this.isMap || !shown.length)) shown.unshift([-1, "phase"]);
    this.shown = menu(this.isMap ? "colour by" : "show", "_shown", shown, () => this.redraw());
    this.menus = data.menus.map(({ name, values }, index) => menu(name, name, values.map((text) => [text, text]), () => this.choose(index)));
    const box = (text, name) => {
      const label = add(parent, "label", "", ` ${text}`), input = document.createElement("input");
      label.prepend(Object.assign(input, { type: "checkbox", name, checked: true, autocomplete: "off", onchange: () => this.redraw() }));
      return input;
    };
    this.boundaryBox = data.panels.some((panel) => panel.lines.length) ? box("boundaries", "_boundaries") : null;
    this.methodBoxes = data.methods.map(([method]) => box(method, method));
    this.zoomOut = Object.assign(add(parent, "button", "", "zoom out"), { hidden: true });
    this.zoomOut.onclick = () => {
      this.zoomOut.hidden = true;
      this.redraw();
    };
  }

  // Not every combination need have been run: take the nearest one that has the new choice.
  choose(changed) {
    const wanted = this.menus.map((menu) => menu.selectedIndex);
    const score = ({ choices }) => (choices[changed] === wanted[changed]) * wanted.length + choices.filter((choice, i) => choice === wanted[i]).length;
    this.panel = this.data.panels.reduce((best, panel) => (score(panel) > score(best) ? panel : best));
    this.redraw();
  }

  redraw() {
    this.root.ariaBusy = "true";
    this.menus.forEach((menu, index) => (menu.selectedIndex = this.panel.choices[index]));
    const drawn = (this.drawn = this.drawn.then(() => this.draw()));
    return drawn.then(() => drawn === this.drawn && (this.root.ariaBusy = "false"));
  }

  async draw() {
    const { panel } = this;
    this.index = Number(this.shown.value);
    this.observable = this.data.observables[this.index];
    this.simulations = panel.simulations
      .map((each) => ({ ...each, order: this.data.methods.findIndex(([method]) => method === each.method) }))
      .filter((each) => this.methodBoxes[each.order].checked);
    this.legend.replaceChildren();
    this.newPlot();
    if (panel.grid?.phase && !(this.isMap && this.observable)) this.drawPhases();
    if (this.isMap && this.observable) this.drawMap();
    if (this.boundaryBox?.checked) this.drawBoundaries();
    if (panel.grid) this.isMap ? this.drawDots() : this.drawCurve();
    // The larger markers go behind, so that all show at a shared point.
    for (const simulation of this.simulations.toReversed()) this.drawSimulation(simulation);
    this.describe();
    // With a height of its own, the frame keeps the page still while the plot is replaced.
    this.frame.style.height = `${this.plot.height}px`;
    this.document?.clear();
    this.frame.replaceChildren();
    this.document = new Bokeh.Document({ roots: [this.plot] });
    await Bokeh.Plotting.show(this.document, this.frame);
  }

  // The chosen observable, in the theory and in each simulation that has it.
  columns() {
    return [this.panel.grid, ...this.simulations].map((layer) => layer?.values[this.index]).filter(Boolean);
  }

  // The vertical axis of a diagram that has one parameter.
  valueAxis() {
    const { observable, index } = this;
    const bars = this.simulations.flatMap(({ values, errors }) => (errors[index] ? [-1, 1].map((side) => values[index].map((mean, i) => mean + side * errors[index][i])) : []));
    const theories = this.simulations.map((each) => each.theories[index]).filter((each) => each && !this.panel.grid);
    const ends = observable && limits([...this.columns(), ...bars, ...theories], observable.log);
    const log = Boolean(ends && observable.log);
    return { name: "", meaning: "", ...observable, log, strips: [], view: ends ? [-0.05, 1.05].map((share) => atShare(share, ends, log)) : [0, 1], isEmpty: !ends };
  }

  newPlot() {
    const axes = (this.axes = this.isMap ? this.data.axes : [this.data.axes[0], this.valueAxis()]);
    // The zoom outlives a change of menu, along the parameters.
    const before = !this.zoomOut.hidden && [this.plot.x_range, this.plot.y_range];
    const [x_range, y_range] = axes.map(({ view: [start, end] }, i) => {
      const kept = before && (i === 0 || this.isMap) ? before[i] : { start, end };
      return new Bokeh.Range1d({ start: kept.start, end: kept.end });
    });
    const [x_axis_type, y_axis_type] = axes.map(({ log }) => (log ? "log" : "linear"));
    const plot = (this.plot = Bokeh.Plotting.figure({
      x_range, y_range, x_axis_type, y_axis_type,
      // A finger that drags over the plot must scroll the page instead.
      tools: HAS_MOUSE ? "box_zoom" : [], toolbar_location: null,
      sizing_mode: "stretch_width", height: Math.max(Math.round(0.75 * this.frame.clientWidth), 360),
      background_fill_color: "white", border_fill_color: "white", outline_line_color: INK, min_border_right: 16, min_border_top: 12,
    }));
    if (HAS_MOUSE) plot.toolbar.active_drag = plot.toolbar.tools[0];
    plot.on_event("rangesupdate", { execute: () => (this.zoomOut.hidden = false) });
    plot.grid.visible = false;
    axes.forEach((axis, i) => {
      const [drawn] = i ? plot.left : plot.below;
      drawn.setv({
        axis_label: title(axis), axis_label_text_font_style: "normal", axis_label_text_font_size: "14px",
        axis_label_text_color: INK, major_label_text_color: INK, major_label_text_font_size: "13px", visible: !axis.isEmpty,
      });
      const range = i ? y_range : x_range, tick = () => drawn.setv(ticksOf(axis, [range.start, range.end]));
      plot.on_event("rangesupdate", { execute: tick });
      tick();
    });
    for (const event of ["mousemove", "tap"]) plot.on_event(event, { execute: ({ x, y }) => this.read(x, y) });
  }

  glyph(kind, data, look) {
    const fields = Object.fromEntries(Object.keys(data).map((name) => [name, { field: name }]));
    return this.plot[kind]({ ...fields, ...look, source: new Bokeh.ColumnDataSource({ data }) });
  }

  addKey(text, shape, attributes) {
    const [key, mark] = ["svg", shape].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
    for (const [name, value] of Object.entries(attributes)) mark.setAttribute(name, value);
    key.setAttribute("class", "key");
    key.setAttribute("viewBox", "0 0 30 18");
    key.append(mark);
    add(this.legend, "li", "", key, text);
  }

  addPatchKey(text, fill) {
    this.addKey(text, "rect", { width: 30, height: 18, fill, stroke: "#777" });
  }

  // A rectangle for each point of the theory's grid.
  cells() {
    const [[lefts, rights], [bottoms, tops] = this.axes[1].view.map((end) => [end])] = this.panel.grid.cells;
    const column = (values, step) => Float64Array.from({ length: lefts.length * tops.length }, (_, i) => values[Math.floor(i / step) % values.length]);
    return { left: column(lefts, tops.length), right: column(rights, tops.length), bottom: column(bottoms, 1), top: column(tops, 1) };
  }

  drawPhases() {
    const { regions, grid } = this.panel, codes = regions?.codes ?? grid.phase;
    const colours = Array.from(codes, (code) => this.phases.get(code)?.colour ?? "white");
    // An outline closes the seams between neighbours.
    const paint = { fill_color: colours, line_color: colours };
    if (regions) {
      let end = 0;
      const spans = Array.from(regions.lengths, (length) => [end, (end += length)]);
      const [xs, ys] = regions.corners.map((all, i) => spans.map((span) => this.upright(all.slice(...span), i)));
      this.glyph("patches", { xs, ys, ...paint });
    } else {
      this.glyph("quad", { ...this.cells(), ...paint });
    }
    for (const [code, { name, meaning, colour }] of this.phases) {
      if (codes.includes(code)) this.addPatchKey(explained(spaced(name), meaning), colour);
    }
    if (codes.includes(-1)) this.addPatchKey("not known: the grid is too coarse here", "white");
  }

  // With one parameter, phases and boundaries come with heights from 0 to 1.
  upright(values, axis) {
    const { view, log } = this.axes[1];
    return axis === 0 || this.isMap ? values : values.map((share) => atShare(share, view, log));
  }

  drawMap() {
    const { observable } = this, values = this.panel.grid?.values[this.index];
    const ends = limits(this.columns(), observable.log), [low, high] = ends ?? [1, 10];
    const Mapper = observable.log ? Bokeh.LogColorMapper : Bokeh.LinearColorMapper;
    this.mapper = new Mapper({ palette: Bokeh.Palettes.Viridis.Viridis256, low, high, nan_color: NO_VALUE });
    if (ends) {
      const look = { height: 12, title_text_font_style: "normal", title_text_color: INK, major_label_text_color: INK, major_label_text_font_size: "12px" };
      this.plot.add_layout(new Bokeh.ColorBar({ color_mapper: this.mapper, title: title(observable), ...look, ...ticksOf({ ...observable, strips: [] }, ends) }), "below");
      this.plot.height += 70;
    }
    if (values) {
      const colour = { field: "fill_color", transform: this.mapper };
      this.glyph("quad", { ...this.cells(), fill_color: finite(values) }, { fill_color: colour, line_color: colour });
    }
    if (this.columns().some((column) => !column.every(Number.isFinite))) this.addPatchKey("no finite value", NO_VALUE);
  }

  drawBoundaries() {
    for (const { kind, path } of this.panel.lines) {
      const [text, line_width, line_dash] = BOUNDARIES[kind] ?? [spaced(kind), 1.5, []];
      const line = { x: path[0], y: this.upright(path[1], 1) };
      if (this.isMap && this.observable) this.glyph("line", line, { line_color: "white", line_width: line_width + 2 });
      this.glyph("line", line, { line_color: INK, line_width, line_dash });
      this.addKey(text, "path", { d: "M0 9H30", stroke: INK, "stroke-width": line_width, "stroke-dasharray": line_dash.join(" ") });
    }
  }

  drawDots() {
    const [across, up] = this.panel.grid.places.map((places) => [...places]);
    if (this.panel.grid.thinned || Math.min(across.length, up.length) > MAX_DOTS || across.length * up.length > MAX_DOTS ** 2) return;
    this.glyph("scatter", { x: across.flatMap((x) => up.map(() => x)), y: across.flatMap(() => up) }, { size: 3, color: "#555" });
    this.addKey("a point of the theory's grid", "circle", { cx: 15, cy: 9, r: 2, fill: "#555" });
  }

  drawCurve() {
    const { grid } = this.panel, values = grid.values[this.index];
    if (!values) return;
    const [x] = grid.places, y = finite(values), isInStrip = (i) => x[i] !== grid.parameters[0][i];
    this.glyph("line", { x, y: y.map((value, i) => (isInStrip(i) ? NaN : value)) }, { line_color: CURVE, line_width: 2 });
    const hasDot = (i) => x.length <= MAX_DOTS || isInStrip(i) || (Number.isNaN(y[i - 1] ?? NaN) && Number.isNaN(y[i + 1] ?? NaN));
    this.glyph("scatter", { x, y: y.map((value, i) => (hasDot(i) ? value : NaN)) }, { size: 5, color: CURVE });
    this.addKey(values.every(Number.isFinite) ? "theory" : "theory, where it has a finite value", "path", { d: "M0 9H30", stroke: CURVE, "stroke-width": 2 });
  }

  // The trials of one point, as pairs of a status and a count.
  outcomesAt({ order, outcomes }, point) {
    return this.data.methods[order][1].map(([status], i) => [status, outcomes[i][point]]).filter(([, count]) => count);
  }

  outcomeAt(simulation, point) {
    if (!simulation.trials) return simulation.values.some((column) => column && !Number.isNaN(column[point])) ? "solved" : "missing";
    const counts = new Map(this.outcomesAt(simulation, point)), share = (counts.get("solved") ?? 0) / simulation.trials;
    if (counts.has("not_computed")) return "missing";
    return share >= this.data.solvedShare ? "solved" : share ? "partly" : "unsolved";
  }

  // Where a simulation's markers go. In a curve, a point with no value has none.
  placesOf({ places, values }) {
    if (this.isMap) return places;
    return [places[0], this.observable ? finite(values[this.index] ?? places[0].map(() => NaN)) : places[0].map(() => 0.5)];
  }

  drawSimulation(simulation) {
    const { method, d, order, values, errors, verdicts } = simulation, { index } = this;
    const [x, y] = this.placesOf(simulation), points = [...x.keys()];
    const byValue = this.isMap && this.observable;
    if (this.observable && !values[index]) return;
    const outcomes = points.map((point) => this.outcomeAt(simulation, point));
    const judged = (this.observable ? [verdicts[index]] : verdicts).filter(Boolean);
    const isOff = points.map((point) => judged.some((column) => this.data.verdicts[column[point]][1].tone === "bad"));
    const marker = MARKERS[order % MARKERS.length];
    const size = (this.isMap ? Math.min(Math.max(250 / Math.sqrt(points.length), 4), 10) : 7) * (1 + 0.55 * (order % MARKERS.length));
    if (!this.isMap && errors[index]) {
      // On a log scale a bar may reach below zero.
      const floor = this.axes[1].log ? this.axes[1].view[0] : -Infinity;
      this.glyph("segment", { x0: x, x1: x, y0: y.map((mean, i) => Math.max(mean - errors[index][i], floor)), y1: y.map((mean, i) => mean + errors[index][i]) }, { line_color: INK });
    }
    if (!this.isMap && !this.panel.grid && simulation.theories[index]) {
      this.glyph("scatter", { x, y: finite(simulation.theories[index]) }, { marker: "x", size: 11, line_color: CURVE, line_width: 2 });
      this.addKey(`theory at the points of ${method}`, "path", { d: "M11 5l8 8M11 13l8-8", stroke: CURVE, "stroke-width": 2 });
    }
    const fill_color = byValue ? finite(values[index]) : outcomes.map((outcome) => OUTCOMES[outcome][0]);
    this.glyph("scatter", { x, y }, { marker, size: size + 2.5, color: "white" });
    this.glyph("scatter", { x, y, fill_color }, { marker, size, line_color: INK, ...(byValue && { fill_color: { field: "fill_color", transform: this.mapper } }) });
    this.glyph("scatter", { x: x.filter((_, i) => isOff[i]), y: y.filter((_, i) => isOff[i]) }, { size: size + 9, fill_color: null, line_color: ALARM, line_width: 2 });

    const outline = { circle: "M10 9a5 5 0 1 0 10 0a5 5 0 1 0-10 0", diamond: "M15 2l5 7l-5 7l-5-7z", square: "M10 4h10v10H10z", triangle: "M15 3l6 11H9z" }[marker];
    const key = (text, fill) => this.addKey(`${method}, d = ${d}${text}`, "path", { d: outline, fill, stroke: INK });
    if (byValue) key(simulation.trials ? ": the mean, in the same colours" : ", in the same colours", "white");
    for (const [outcome, [colour, text]] of byValue ? [] : Object.entries(OUTCOMES)) {
      const words = outcome === "partly" ? `under ${100 * this.data.solvedShare}% solved` : text;
      if (outcomes.some((each, i) => each === outcome && !Number.isNaN(y[i]))) key(simulation.trials || outcome === "missing" ? `: ${words}` : "", colour);
    }
    if (isOff.some((off, i) => off && !Number.isNaN(y[i]))) this.addKey(`${method} and the theory disagree`, "circle", { cx: 15, cy: 9, r: 7, fill: "none", stroke: ALARM, "stroke-width": 2 });
    const unplaced = y.filter(Number.isNaN).length;
    if (unplaced) add(this.legend, "li", "", `${method} has no finite value at ${unplaced} of its ${y.length} points`);
  }

  describe() {
    const { panel, data } = this;
    const fixed = [...panel.fixed, ...data.fixed].map(([name, value]) => `${name} = ${value}`);
    this.fixed.textContent = fixed.length ? `With ${fixed.join(", ")}.` : "";
    const named = [...data.axes, ...data.menus, ...(this.observable ? [this.observable] : []), ...[...panel.fixed, ...data.fixed].map(([name, , meaning]) => ({ name, meaning }))];
    this.note.textContent = [
      ...named.filter(({ meaning }) => meaning).map(({ name, meaning }) => `${explained(name, meaning)}.`),
      ...data.axes.flatMap(({ name, strips }) => strips.map(([text]) => `${name} = ${text} stands apart from the scale.`)),
      !panel.grid && data.panels.some((each) => each.grid) && "The theory's grid lacks these settings.",
      panel.grid && this.observable && !panel.grid.values[this.index] && `The theory does not give ${this.observable.name}.`,
      [panel.grid, ...panel.simulations].some((layer) => layer?.thinned) && "To stay small, this page holds a selection of the points.",
      data.lacksPanels && "The menus hold a selection of the swept values.",
      panel.lacksLines && "The boundaries are left out, as there are too many.",
    ].filter(Boolean).join(" ");
    this.readout.replaceChildren(HAS_MOUSE ? "Point at the diagram for the numbers at the nearest point. Drag to zoom." : "Tap the diagram for the numbers at the nearest point.");
  }

  read(...pointer) {
    const { plot, panel } = this;
    const ranges = [plot.x_range, plot.y_range].map(({ start, end }) => [start, end]), lengths = [plot.inner_width, plot.inner_height];
    const share = (value, axis) => shareOf(value, ranges[axis], this.axes[axis].log);
    if (!pointer.every((value, axis) => Math.abs(share(value, axis) - 0.5) <= 0.5)) return;
    const pixels = (value, axis) => Math.abs(share(value, axis) - share(pointer[axis], axis)) * lengths[axis];
    const nearest = (distances) => distances.reduce((best, distance, i) => (distance < (distances[best] ?? Infinity) ? i : best), -1);

    const near = this.simulations.map((simulation) => {
      const [x, y] = this.placesOf(simulation), distances = x.map((_, i) => Math.hypot(pixels(x[i], 0), pixels(y[i], 1)));
      const point = nearest(distances);
      return { simulation, point, distance: distances[point] ?? Infinity };
    });
    const least = Math.min(...near.map(({ distance }) => distance));
    const hit = near.filter(({ distance }) => distance < Infinity && distance <= least + 1 && (distance <= REACH || !panel.grid));
    if (!hit.length && !panel.grid) return;
    this.readout.replaceChildren();
    for (const { simulation, point } of hit) this.readSimulation(simulation, point);
    if (!hit.length) this.readTheory(panel.grid.places.map((places, axis) => nearest(places.map((place) => pixels(place, axis)))));
  }

  say(name, value, remark = "") {
    const line = add(this.readout, "div", "", `${name} = ${value}`);
    if (remark) add(line, "small", "", ` (${remark})`);
  }

  sayPhase(name, code) {
    const phase = this.phases.get(code);
    if (phase) this.say(name, spaced(phase.name), phase.meaning);
  }

  readTheory(at) {
    const { grid } = this.panel, point = this.isMap ? at[0] * grid.places[1].length + at[1] : at[0];
    add(add(this.readout, "div"), "b", "", "theory");
    this.data.axes.forEach(({ name }, axis) => this.say(name, number(grid.parameters[axis][at[axis]], 9)));
    this.sayPhase("phase", grid.phase?.[point]);
    this.data.observables.forEach(({ name, meaning }, i, all) => {
      // An observable that is read at several places, such as times, is explained once.
      if (grid.values[i]) this.say(name, number(grid.values[i][point]), meaning === all[i - 1]?.meaning ? "" : meaning);
    });
  }

  readSimulation(simulation, point) {
    const { method, d, trials, parameters, values, errors, theories, verdicts } = simulation;
    add(add(this.readout, "div"), "b", "", `${method}, d = ${d}`);
    this.data.axes.forEach(({ name }, axis) => this.say(name, number(parameters[axis][point], 9)));
    if (trials) {
      const meanings = new Map(this.data.methods[simulation.order][1]);
      for (const [status, count] of this.outcomesAt(simulation, point)) this.say(spaced(status), `${count} of ${trials} trials`, status === "solved" ? "" : meanings.get(status));
    }
    this.sayPhase("theory's phase", simulation.phase?.[point]);
    this.data.observables.forEach(({ name }, i) => {
      if (!values[i]) return;
      const error = Number.isFinite(errors[i]?.[point]) ? ` ± ${number(errors[i][point], 2)}` : "";
      const remarks = [theories[i] && `theory: ${number(theories[i][point])}`, verdicts[i] && `verdict from all sizes: ${spaced(this.data.verdicts[verdicts[i][point]][0])}`];
      this.say(name, number(values[i][point]) + error, remarks.filter(Boolean).join("; "));
    });
  }
}

async function start() {
  add(document.body, "script", "", await unpack(document.getElementById("library")));
  const revive = (_, value) => (value?.$type ? new ARRAYS[value.$type](bytes(value.$bytes).buffer) : value);
  for (const root of document.querySelectorAll(".explorer")) {
    await new Explorer(root, JSON.parse(await unpack(root.querySelector("script")), revive)).redraw();
    root.querySelector(".waiting").remove();
  }
}

start();
