// The charts that Plotly draws: the front, the map, and predictions against measurements.

const SHADES = [[0, "#5B4BB7"], [0.35, "#2B8CC9"], [0.7, "#2FB47C"], [1, "#E3C400"]];
const CLEAR = "rgba(0, 0, 0, 0)";
const GRID = "rgba(140, 140, 140, 0.22)";
const MARGIN = {l: 55, r: 12, t: 28, b: 50};
const MOST_HOVER_LINES = 25;
const DOTS = {type: "scatter", mode: "markers", hoverinfo: "skip"};
const STAR = {symbol: "star", size: 19, color: VERMILION, line: {color: "white", width: 1.5}};
const CONFIG = {
  responsive: true,
  // Otherwise two `$` in a name would start a formula.
  typesetMath: false,
  displaylogo: false,
  showTips: false,
  doubleClick: "reset",
  modeBarButtons: [["toImage", "zoom2d", "pan2d", "resetScale2d"]],
};

// Plotly reads tags in its texts.
function plain(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

const hoverText = (lines) => lines.map((line) => plain(shortened(line, 60))).join("<br>");

const rowTexts = data.rows.labels.map((label, row) => {
  const cells = data.columns.map((column) => `${shortened(column.name, 30)}: ${valueText(column, column.rows[row], column.digits + 2)}`);
  return hoverText([`Row ${label}`, ...data.rows.remarks[row], ...cells.slice(0, MOST_HOVER_LINES)]);
});

function layout(more) {
  return {
    font: {family: "system-ui, sans-serif", size: 13},
    margin: MARGIN,
    paper_bgcolor: CLEAR,
    plot_bgcolor: CLEAR,
    modebar: {bgcolor: CLEAR, color: GREY, activecolor: BLUE},
    showlegend: false,
    hovermode: "closest",
    hoverlabel: {align: "left", bgcolor: "white", bordercolor: GREY, font: {color: "#1C1C1C", size: 12}},
    // A swipe must scroll the page. The toolbar still offers zoom.
    dragmode: matchMedia("(any-pointer: coarse)").matches ? false : "zoom",
    ...more,
  };
}

function axis(titleLines, log, [low, high]) {
  return {
    title: {text: titleLines.map(plain).join("<br>"), standoff: 8},
    type: log ? "log" : "linear",
    range: [low, high],
    ...(log && high - low > 1.5 && {dtick: 1}),
    exponentformat: "power",
    minexponent: 5,
    minorloglabels: "complete",
    automargin: true,
    zeroline: false,
    showline: true,
    linecolor: GREY,
    gridcolor: GRID,
  };
}

function padded([low, high]) {
  const margin = 0.08 * (high - low) || 1;
  return [low - margin, high + margin];
}

function colourBar(title) {
  return {
    title: {text: plain(shortened(title, 44)), side: "top"},
    orientation: "h",
    y: 1.01,
    yanchor: "bottom",
    len: 0.85,
    thickness: 10,
    outlinewidth: 0,
    nticks: 5,
    tickangle: 0,
    exponentformat: "power",
    minexponent: 5,
  };
}

// With a viewBox, the style sheet can scale a chart to the paper, for which Plotly would resize too late.
function fitToPaper(div) {
  const pictures = div.querySelectorAll(".main-svg");
  const size = ["width", "height"].map((side) => pictures[0].getAttribute(side));
  for (const picture of pictures) picture.setAttribute("viewBox", `0 0 ${size.join(" ")}`);
}

// "Reset axes" returns to a plot's first view, so new axes need a new plot.
async function plotAnew(div, traces, more) {
  await Plotly.newPlot(div, traces, layout(more), CONFIG);
  fitToPaper(div);
  div.on("plotly_afterplot", () => fitToPaper(div));
}

function rowTraces(horizontal, vertical) {
  const trace = (keeps, marker) => {
    const rows = [...rowTexts.keys()].filter(keeps);
    return {
      ...DOTS,
      x: rows.map((row) => horizontal.rows[row]),
      y: rows.map((row) => vertical.rows[row]),
      text: rows.map((row) => rowTexts[row]),
      hoverinfo: "text",
      marker,
    };
  };
  const remarked = (row) => data.rows.remarks[row].length > 0;
  const outline = {color: "white", width: 0.5};
  return [
    trace((row) => !remarked(row) && !data.rows.best[row], {color: GREY, size: 7, line: outline}),
    trace((row) => !remarked(row) && data.rows.best[row], {color: PINK, size: 8, symbol: "square", line: outline}),
    trace(remarked, {color: VERMILION, size: 11, symbol: "x", line: outline}),
  ];
}

// By default the view holds the front and the best rows, which may fill only a corner of the measurements.
function frontAxis(column, whole) {
  if (column.labels.length) {
    const ticks = {tickvals: [...column.labels.keys()], ticktext: column.labels.map((label) => plain(shortened(label, 30)))};
    return {...axis(column.title, false, [-0.5, column.labels.length - 0.5]), ...ticks};
  }
  const first = data.recommended ?? 0;
  const nextRun = column.low ? [column.low[first], column.high[first]] : [];
  const reach = (measured) => extent([...column.front, ...nextRun, ...measured].map((value) => scaled(column, value)));
  const near = reach(column.rows.filter((_, row) => data.rows.best[row]));
  return axis(column.title, column.log, padded(whole || near[0] === near[1] ? reach(column.extent) : near));
}

function limitLines(column, along, across) {
  return column.limits.map((limit) => ({
    type: "line",
    [`${along}0`]: limit,
    [`${along}1`]: limit,
    [`${across}ref`]: "paper",
    [`${across}0`]: 0,
    [`${across}1`]: 1,
    line: {color: GREY, width: 1.5, dash: "dash"},
  }));
}

// Plotly prefers the smaller of two markers under the pointer, so a clear note over the star takes its clicks.
function starTarget(horizontal, vertical) {
  return {
    x: scaled(horizontal, horizontal.front[data.recommended]),
    y: scaled(vertical, vertical.front[data.recommended]),
    text: " ",
    width: 16,
    height: 16,
    showarrow: false,
    captureevents: true,
    hovertext: "The recommended setting",
  };
}

function frontTraces(view, passing) {
  const horizontal = data.columns[view.horizontal];
  const vertical = data.columns[view.vertical];
  const colour = data.colours[view.colour];
  const size = data.points.length > 200 ? 7 : 11;
  const at = (points) => ({...DOTS, x: points.map((i) => horizontal.front[i]), y: points.map((i) => vertical.front[i])});
  const pointText = (i) => hoverText([
    `Point ${data.numbers[i]}, predicted`,
    ...[horizontal, vertical].map((column) => `${shortened(column.name, 30)}: ${valueText(column, column.front[i])}`),
  ]);
  const clickable = (points) => ({...at(points), customdata: points, hoverinfo: "text", text: points.map(pointText)});
  const nextRun = (column) => column.low && ({
    type: "data",
    symmetric: false,
    array: [column.high[view.point] - column.front[view.point]],
    arrayminus: [column.front[view.point] - column.low[view.point]],
    color: VERMILION,
    thickness: 1.5,
    width: 0,
  });
  const hasBand = horizontal !== vertical && horizontal.band.length && vertical.band.length;
  const supported = passing.filter((i) => data.supported[i]);
  const kept = new Set(passing);
  const traces = [
    {
      ...DOTS,
      x: hasBand ? horizontal.band : [],
      y: hasBand ? vertical.band : [],
      mode: "none",
      fill: "toself",
      fillcolor: "rgba(43, 140, 201, 0.15)",
    },
    {...at(everyPoint.filter((i) => !kept.has(i))), marker: {color: GREY, size: 3, opacity: 0.35}},
    {
      ...clickable(passing.filter((i) => !data.supported[i])),
      marker: {symbol: "diamond-open", color: GREY, size: size + 2, line: {width: 1.2}},
    },
    {
      ...clickable(supported),
      marker: {
        size,
        color: supported.map((i) => (colour.values ?? data.columns[colour.column].front)[i]),
        colorscale: SHADES,
        cmin: colour.low,
        cmax: colour.high,
        showscale: data.points.length > 1,
        colorbar: colourBar(colour.name),
        line: {width: 0},
      },
    },
    ...rowTraces(horizontal, vertical),
    {
      ...at([view.point]),
      error_x: nextRun(horizontal),
      error_y: nextRun(vertical),
      marker: {symbol: "circle-open", size: 24, color: VERMILION, line: {width: 2}},
    },
    {...at(data.recommended === null ? [] : [data.recommended]), marker: STAR},
  ];
  return traces.filter((trace) => trace.x.length);
}

let drawnAxes = null;

async function drawFront(view, passing, onPick) {
  const div = element("front-chart");
  const traces = frontTraces(view, passing);
  const axes = [view.horizontal, view.vertical, view.whole].join();
  if (axes === drawnAxes) return Plotly.react(div, traces, div.layout, CONFIG);
  drawnAxes = axes;
  const horizontal = data.columns[view.horizontal];
  const vertical = data.columns[view.vertical];
  await plotAnew(div, traces, {
    xaxis: frontAxis(horizontal, view.whole),
    yaxis: frontAxis(vertical, view.whole),
    shapes: [...limitLines(horizontal, "x", "y"), ...limitLines(vertical, "y", "x")],
    annotations: data.recommended === null ? [] : [starTarget(horizontal, vertical)],
  });
  div.on("plotly_clickannotation", () => onPick(data.recommended));
  div.on("plotly_click", ({points: [{customdata}]}) => customdata === undefined || onPick(customdata));
}

function drawMap(layerIndex) {
  const {name, x, y, values, digits} = data.map.layers[layerIndex];
  const [horizontal, vertical] = data.map.axes.map((k) => data.columns[k]);
  const cellText = (value, across, up) => hoverText([
    `${shortened(horizontal.name, 30)}: ${valueText(horizontal, x[across])}`,
    `${shortened(vertical.name, 30)}: ${valueText(vertical, y[up])}`,
    `${shortened(name, 44)}: ${valueText({labels: [], digits}, value)}`,
  ]);
  const outline = (color, width) => {
    const [[left, right], [bottom, top]] = data.map.axes.map((k) => data.window[k]);
    return {...DOTS, mode: "lines", x: [left, right, right, left, left], y: [bottom, bottom, top, top, bottom], line: {color, width}};
  };
  const traces = [
    {
      type: "contour",
      x,
      y,
      z: values,
      colorscale: SHADES,
      ncontours: 12,
      line: {width: 0},
      colorbar: colourBar(name),
      text: values.map((row, up) => row.map((value, across) => cellText(value, across, up))),
      hoverinfo: "text",
      hoverongaps: false,
    },
    {...DOTS, ...data.map.unsupported, marker: {symbol: "line-ne-open", size: 8, color: "white", line: {width: 1.5}}},
    ...(data.window ? [outline("white", 4), outline("#1C1C1C", 2)] : []),
    ...rowTraces(horizontal, vertical),
    {...DOTS, x: [horizontal.front[data.recommended]], y: [vertical.front[data.recommended]], marker: STAR},
  ];
  const mapAxis = (column, ticks) => {
    const [low, high] = extent(ticks.map((value) => scaled(column, value)));
    const margin = 0.02 * (high - low);
    return {...axis(column.title, column.log, [low - margin, high + margin]), showgrid: false, ticks: ""};
  };
  const xaxis = mapAxis(horizontal, x);
  // Under contours, Plotly counts the standoff from the axis line, and puts the title among the numbers.
  delete xaxis.title.standoff;
  return plotAnew(element("map-chart"), traces, {
    xaxis,
    yaxis: mapAxis(vertical, y),
    margin: {...MARGIN, t: 90},
  });
}

function drawValidation(div) {
  const {rows, measured, predicted, outside, suspicious, log} = data.validation[div.dataset.validation];
  const column = data.columns[div.dataset.validation];
  const ends = extent([...measured, ...predicted]);
  const look = (k) => {
    if (suspicious.includes(k)) return {symbol: "x", color: VERMILION, size: 11};
    return outside.includes(k) ? {symbol: "diamond", color: ORANGE, size: 9} : {symbol: "circle", color: BLUE, size: 7};
  };
  const looks = rows.map((_, k) => look(k));
  const traces = [
    {...DOTS, mode: "lines", x: ends, y: ends, line: {color: GREY, width: 1}},
    {
      ...DOTS,
      x: measured,
      y: predicted,
      hoverinfo: "text",
      text: rows.map((row, k) => `${rowTexts[row]}<br>predicted: ${valueText(column, predicted[k])}`),
      marker: {
        symbol: looks.map(({symbol}) => symbol),
        color: looks.map(({color}) => color),
        size: looks.map(({size}) => size),
        opacity: 0.85,
        line: {width: 0},
      },
    },
  ];
  const range = padded(ends.map((end) => scaled({log}, end)));
  return plotAnew(div, traces, {xaxis: axis(["measured"], log, range), yaxis: axis(["predicted"], log, range)});
}
