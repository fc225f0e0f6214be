"use strict";

const element = (id) => document.getElementById(id);
const data = JSON.parse(element("data").textContent);
const BLUE = "#0072B2", ORANGE = "#E69F00", VERMILION = "#D55E00", GREY = "#999999", DARK = "#444444";
// Viridis at the middle of each tenth of the score.
const SHADES = ["#471365", "#463480", "#3b528b", "#2f6c8e", "#25848e", "#1e9c89", "#2fb47c", "#5ec962", "#9bd93c", "#dfe318"];
// Without typesetMath, two `$` in a name start no formula.
const COMMON = {responsive: true, typesetMath: false};
const CONFIG = {...COMMON, displaylogo: false, modeBarButtons: [["toImage", "zoom2d", "pan2d", "resetScale2d"]]};
const STILL = {...COMMON, staticPlot: true};

const everyPoint = data.points.map((_, i) => i);
const supported = everyPoint.filter((i) => data.supported[i]);
const unsupported = everyPoint.filter((i) => !data.supported[i]);
let picked = data.recommended ?? 0;

const layout = (more) => ({font: {family: "system-ui, sans-serif", size: 13}, margin: {l: 20, r: 20, t: 20, b: 20}, ...more});
const shownColumns = () => ["horizontal", "vertical"].map((id) => data.columns[element(id).value]);
const extent = (values) => values.reduce(([low, high], v) => [Math.min(low, v), Math.max(high, v)], [Infinity, -Infinity]);

function axis(title, log, decades = 0) {
  return {
    ...(log && decades > 1.5 && {dtick: 1}),
    title: {text: title, standoff: 8}, type: log ? "log" : "linear", exponentformat: "power", minexponent: 5,
    automargin: true, zeroline: false, showline: true, minorloglabels: "complete",
  };
}

// By default the view holds the front and the best rows, which may fill only a corner of the measurements.
function columnAxis(column, band) {
  const tickvals = [...column.labels.keys()];
  if (tickvals.length) return {...axis(column.title), tickvals, ticktext: column.labels, range: [-0.5, tickvals.length - 0.5]};
  const scaled = (values) => values.filter((v) => v !== null && (!column.log || v > 0)).map(column.log ? Math.log10 : Number);
  const everything = scaled([...column.front, ...column.best, ...column.rows, ...band]);
  const first = data.recommended ?? 0;
  const near = extent(scaled([...column.front, ...column.best, column.low[first], column.high[first]]));
  const [low, high] = element("whole").checked || near[0] === near[1] ? extent(everything) : near;
  const margin = 0.1 * (high - low) || 1;
  return {...axis(column.title, column.log, high - low), range: [low - margin, high + margin]};
}

function drawFront() {
  const [h, v] = shownColumns(), dots = {type: "scatter", mode: "markers", hoverinfo: "skip"};
  const at = (points) => ({...dots, x: points.map((i) => h.front[i]), y: points.map((i) => v.front[i])});
  const clickable = (points) => ({
    ...at(points), customdata: points, hoverinfo: "text",
    text: points.map((i) => `Point ${i + 1}, robustness ${data.points[i].score[0]}`),
  });
  const reach = (column) => ({
    type: "data", symmetric: false, color: VERMILION, thickness: 1.5, width: 0,
    array: [column.high[picked] - column.front[picked]], arrayminus: [column.front[picked] - column.low[picked]],
  });
  const sides = [h, v].map((column) => data.band[data.columns.indexOf(column)]);
  const band = h !== v && sides.every(Boolean) ? sides : [[], []];
  const size = data.points.length > 200 ? 7 : 11;
  const traces = [
    {
      ...dots, name: "95% band of the true front", x: band[0], y: band[1], mode: "none", fill: "toself",
      fillcolor: "rgba(0, 114, 178, 0.15)",
    },
    {...dots, name: "measured rows", x: h.rows, y: v.rows, marker: {color: GREY, size: 5, opacity: 0.6}},
    {...dots, name: "measured front", x: h.best, y: v.best, marker: {color: ORANGE, size: 9, symbol: "square-open", line: {width: 2}}},
    {...clickable(unsupported), name: "not supported", marker: {symbol: "x-thin-open", color: DARK, size, line: {width: 1.2}}},
    {
      ...clickable(supported), name: "modelled front",
      marker: {
        size, color: supported.map((i) => data.score[i]), colorscale: "Viridis", cmin: 0, cmax: 1,
        colorbar: {title: {text: "robustness score", side: "right"}, thickness: 14, outlinewidth: 0},
      },
    },
    {
      ...at(data.recommended === null ? [] : [data.recommended]), name: "recommended",
      marker: {symbol: "star", size: 16, color: VERMILION, line: {color: "white", width: 1}},
    },
    {
      ...at([picked]), name: "picked, with 95% interval", error_x: reach(h), error_y: reach(v),
      marker: {symbol: "circle-open", size: 22, color: VERMILION, line: {width: 2}},
    },
  ];
  return Plotly.react("front-chart", traces.filter((trace) => trace.x.length), layout({
    height: 560, xaxis: columnAxis(h, band[0]), yaxis: columnAxis(v, band[1]), hovermode: "closest",
    legend: {orientation: "h", yref: "container", y: 0, yanchor: "bottom", traceorder: "normal"},
    // A zoom lasts until the axes change.
    uirevision: [h.title, v.title, element("whole").checked].join(),
  }), CONFIG);
}

function lines(points, line, opacity) {
  return {
    type: "scatter", mode: "lines", line, opacity,
    x: points.flatMap(() => [...data.columns.keys(), null]),
    y: points.flatMap((i) => [...data.columns.map((column) => column.heights[i]), null]),
  };
}

function drawParallel() {
  const stride = Math.ceil(data.points.length / 250), few = (points) => points.filter((i) => i % stride === 0);
  const opacity = data.points.length > 40 ? 0.45 : 0.9, tenth = (i) => Math.min(Math.floor(10 * data.score[i]), 9);
  const traces = [
    lines(few(unsupported), {color: GREY, width: 1}, opacity),
    ...SHADES.map((color, k) => lines(few(supported).filter((i) => tenth(i) === k), {color, width: 1}, opacity)),
    lines([picked], {color: VERMILION, width: 4}, 1),
  ];
  const annotations = data.columns.flatMap((column, x) => column.marks.map(([y, text]) => ({
    x, y, text, showarrow: false, yshift: y === 0 ? -12 : 12, bgcolor: "rgba(255, 255, 255, 0.85)",
  })));
  const count = data.columns.length;
  element("parallel-chart").style.minWidth = `${95 * count}px`;
  return Plotly.newPlot("parallel-chart", traces, layout({
    height: 400, showlegend: false, annotations, yaxis: {visible: false, range: [-0.1, 1.1]},
    xaxis: {
      tickvals: [...data.columns.keys()], ticktext: data.columns.map((column) => column.wrapped), tickangle: 0,
      tickfont: {size: 12}, range: [-0.5, count - 0.5], gridcolor: DARK, zeroline: false, automargin: true,
    },
  }), STILL);
}

function drawValidation(div) {
  const {measured, predicted, inside, outliers, log} = data.validation[div.dataset.validation];
  const ends = extent([...measured, ...predicted]);
  const traces = [
    {type: "scatter", mode: "lines", x: ends, y: ends, line: {color: DARK, width: 1}, hoverinfo: "skip"},
    {
      type: "scatter", mode: "markers", x: measured, y: predicted, hoverinfo: "x+y",
      marker: {
        size: 6, opacity: 0.75, line: {width: 0}, color: inside.map((within) => within ? BLUE : VERMILION),
        symbol: inside.map((within) => within ? "circle" : "diamond"),
      },
    },
  ];
  if (outliers.x.length) traces.push({
    ...outliers, type: "scatter", mode: outliers.x.length > 5 ? "markers" : "markers+text", hoverinfo: "text",
    text: outliers.text.map((label) => label.replace("\n", "<br>")),
    textposition: outliers.x.map((x) => x > (ends[0] + ends[1]) / 2 ? "bottom left" : "bottom right"),
    marker: {size: 10, color: DARK, symbol: "x"},
  });
  const decades = Math.log10(ends[1] / ends[0]);
  const axes = {xaxis: axis("measured", log, decades), yaxis: axis("predicted", log, decades)};
  return Plotly.newPlot(div, traces, layout({height: 330, showlegend: false, hovermode: "closest", ...axes}), CONFIG);
}

function drawSensitivity(div) {
  const {parameters, first, total} = data.sensitivity[div.dataset.sensitivity], y = [...parameters.keys()];
  const bars = (x, color) => ({type: "bar", orientation: "h", x, y, marker: {color}});
  return Plotly.newPlot(div, [bars(total, "#A6CEE4"), bars(first, BLUE)], layout({
    height: 100 + 30 * y.length, barmode: "overlay", showlegend: false,
    xaxis: {...axis("share of the variance"), range: [0, 1], tickformat: ".0%"},
    yaxis: {tickvals: y, ticktext: parameters, ticklabelstandoff: 6, range: [y.length - 0.5, -0.5], automargin: true},
  }), STILL);
}

function pick(index) {
  picked = index;
  for (const span of element("picked").querySelectorAll("[data-field]")) {
    span.textContent = data.points[index][span.dataset.field][span.dataset.index];
  }
  element("picked-number").textContent = (index + 1).toLocaleString("en");
  element("picked-tag").textContent = index === data.recommended ? "recommended" : "";
  element("slider").value = index;
  const {x, y} = lines([index]);
  return Promise.all([drawFront(), Plotly.restyle("parallel-chart", {x: [x], y: [y]}, SHADES.length + 1)]);
}

async function start() {
  // A lone objective stands upright, against a parameter.
  const second = Math.min(1, data.columns.length - 1), lone = data.points[0].value.length === 1;
  [element("horizontal").value, element("vertical").value] = lone ? [second, 0] : [0, second];
  await drawParallel();
  await pick(picked);
  element("front-chart").on("plotly_click", (event) => pick(event.points[0].customdata));
  element("slider").addEventListener("input", (event) => pick(Number(event.target.value)));
  for (const id of ["horizontal", "vertical", "whole"]) element(id).addEventListener("change", drawFront);
  await Promise.all([
    ...[...document.querySelectorAll("[data-validation]")].map(drawValidation),
    ...[...document.querySelectorAll("[data-sensitivity]")].map(drawSensitivity),
  ]);
  document.body.dataset.ready = "true";
}

start();
