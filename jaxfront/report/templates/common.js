"use strict";

const element = (id) => document.getElementById(id);
const data = JSON.parse(element("data").textContent);
const everyPoint = data.points.map((_, i) => i);

// These read on a light and on a dark page, so no chart is drawn again for another theme or for paper.
const BLUE = "#2B8CC9";
const ORANGE = "#E69F00";
const VERMILION = "#E0600A";
const PINK = "#D66BA6";
const GREY = "#8C8C8C";

function extent(values) {
  const known = values.filter(Number.isFinite);
  return known.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);
}

// A value's place on its column's axis. NaN where it has none.
function scaled(column, value) {
  if (value === null) return NaN;
  return column.log ? Math.log10(value) : value;
}

function valueText(column, value, digits = column.digits) {
  if (value === null) return "–";
  if (column.labels.length) return column.labels[Math.round(value)];
  const size = Math.abs(value);
  if (size && (size < 1e-4 || size >= 1e9)) return Number(value.toPrecision(digits)).toExponential();
  const whole = Math.floor(Math.log10(size)) + 1;
  return (value + 0).toLocaleString("en", {maximumSignificantDigits: Math.max(digits, whole)});
}

function shortened(text, length) {
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}
