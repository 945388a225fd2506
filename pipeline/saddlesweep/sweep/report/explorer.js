// The interactive phase diagram. Text goes into the page through textContent alone.
const MARGIN = { left: 64, right: 16, top: 12, bottom: 48 };

function bytes(base64) {
  return Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
}

function add(parent, tag, text) {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text ?? "";
  return element;
}

// Pixel positions of an axis's points, and of the borders halfway between them.
function scale(axis, start, end, painted) {
  const along = axis.values.map((text) => (axis.log ? Math.log(Number(text)) : Number(text)));
  const last = along.length - 1;
  const padded = last
    ? [2 * along[0] - along[1], ...along, 2 * along[last] - along[last - 1]]
    : [2 * painted - along[0], along[0], 3 * along[0] - 2 * painted];
  const edges = padded.slice(1).map((value, i) => (value + padded[i]) / 2);
  const pixel = (value) => start + ((end - start) * (value - edges[0])) / (edges[last + 1] - edges[0]);
  const borders = edges.map((edge) => Math.round(pixel(edge)));
  const low = Number(axis.values[0]), high = Number(axis.values[last]);
  return {
    borders,
    at: (value) => pixel(axis.log ? Math.log(value) : value),
    cellAt: (at) => borders.findIndex((border, i) => (at - border) * (at - borders[i + 1]) <= 0),
    ticks: (axis.name ? ticks(low, high, axis.log) : []).map((tick) => [tick, pixel(axis.log ? Math.log(tick) : tick)]),
  };
}

function ticks(low, high, log) {
  if (low === high) return [low];
  const [from, to] = log ? [Math.log10(low), Math.log10(high)] : [low, high];
  const unit = log ? 1 : 10 ** Math.floor(Math.log10((to - from) / 4));
  const step = unit * [1, 2, 5, 10].find((factor) => (to - from) / (unit * factor) <= 8);
  const found = [];
  for (let i = Math.ceil(from / step - 1e-9); i * step <= to + 1e-9 * step; i++) {
    found.push(Number((log ? 10 ** (i * step) : i * step).toPrecision(6)));
  }
  return found;
}

function explore(root) {
  const data = JSON.parse(root.querySelector("script").textContent);
  const canvas = root.querySelector("canvas"), pen = canvas.getContext("2d");
  const readout = root.querySelector(".readout"), legend = root.querySelector(".legend");
  const phase = bytes(data.phase);
  const values = data.values.map(([name, text]) => [name, new Float32Array(bytes(text).buffer)]);
  const x = scale(data.x, MARGIN.left, canvas.width - MARGIN.right, data.regions[0][0][1]);
  const y = scale(data.y, canvas.height - MARGIN.bottom, MARGIN.top, data.regions[0][0][2]);
  const menus = data.choices.map((choice) => {
    const menu = add(add(root.querySelector(".menus"), "label", `${choice.name} `), "select");
    menu.name = choice.name;
    // After Back, a browser would restore the choice without telling us.
    menu.autocomplete = "off";
    choice.values.forEach((text) => add(menu, "option", text));
    menu.onchange = draw;
    return menu;
  });

  const setting = () => menus.reduce((at, menu) => at * menu.length + menu.selectedIndex, 0);

  function cell(column, row) {
    return (setting() * data.y.values.length + row) * data.x.values.length + column;
  }

  function draw() {
    pen.clearRect(0, 0, canvas.width, canvas.height);
    const shown = new Set();
    for (const [code, ...corners] of data.regions[setting()]) {
      if (code in data.phases) shown.add(code);
      pen.beginPath();
      for (let i = 0; i < corners.length; i += 2) pen.lineTo(x.at(corners[i]), y.at(corners[i + 1]));
      pen.closePath();
      pen.fillStyle = pen.strokeStyle = data.phases[code]?.[1] ?? "white";
      pen.fill();
      pen.stroke(); // closes the seams between neighbours
    }
    const floor = canvas.height - MARGIN.bottom;
    Object.assign(pen, { fillStyle: "#222", strokeStyle: "#222", font: "14px sans-serif", textBaseline: "middle" });
    pen.strokeRect(MARGIN.left, MARGIN.top, x.borders.at(-1) - MARGIN.left, floor - MARGIN.top);
    pen.textAlign = "center";
    for (const [tick, at] of x.ticks) {
      pen.fillRect(at, floor, 1, 5);
      pen.fillText(tick >= 1e5 ? tick.toExponential() : tick, at, floor + 16);
    }
    pen.fillText(data.x.name, (MARGIN.left + canvas.width) / 2, floor + 38);
    pen.textAlign = "right";
    for (const [tick, at] of y.ticks) {
      pen.fillRect(MARGIN.left - 5, at, 5, 1);
      pen.fillText(tick, MARGIN.left - 8, at);
    }
    pen.textAlign = "left";
    pen.fillText(data.y.name, 0, floor / 2 - 12);

    legend.replaceChildren();
    for (const code of [...shown].sort((a, b) => a - b)) {
      const [name, colour, meaning] = data.phases[code];
      const words = [data.has_phases && name, meaning].filter(Boolean).join(": ");
      add(legend, "li", words).style.borderColor = colour;
    }
    readout.textContent = "Point at the diagram for the nearest grid point.";
  }

  canvas.onpointermove = (event) => {
    const zoom = canvas.width / canvas.clientWidth;
    const column = x.cellAt(event.offsetX * zoom), row = y.cellAt(event.offsetY * zoom);
    if (column < 0 || row < 0) return;
    const at = cell(column, row);
    readout.textContent = [
      data.x.name && `${data.x.name} = ${data.x.values[column]}`,
      data.y.name && `${data.y.name} = ${data.y.values[row]}`,
      data.has_phases && `phase = ${data.phases[phase[at]][0]}`,
      ...values.map(([name, all]) => `${name} = ${Number(all[at].toPrecision(6))}`),
    ].filter(Boolean).join("\n");
  };
  draw();
}

document.querySelectorAll(".explorer").forEach(explore);
