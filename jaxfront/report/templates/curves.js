// The charts that are plain SVG, because up to hundreds of them follow the slider: the profiles, and the lines.

const MISSING = 65535;
const MOST_LINES = 250;
const MOST_LABELS = 16;
const PANEL = {width: 200, left: 46, right: 192, top: 8, bottom: 116};

function svg(tag, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return node;
}

const pathThrough = (points) => points.length ? `M${points.join("L")}` : "";

// The layout of the codes is described in profiles.py.
const profileCodes = (data.profiles?.parameters ?? []).map(({codes}) => {
  return new DataView(Uint8Array.from(atob(codes), (letter) => letter.charCodeAt(0)).buffer);
});

// The steps along one parameter through one point, for one response. Each number is on its column's axis.
function profileSteps(point, parameterIndex, responseIndex) {
  const parameter = data.profiles.parameters[parameterIndex];
  const response = data.profiles.responses[responseIndex];
  const fields = 2 + 3 * data.profiles.responses.length;
  const steps = [];
  for (let step = 0; step < parameter.steps; step++) {
    const read = (field, {low, high}) => {
      const code = profileCodes[parameterIndex].getUint16(2 * ((point * parameter.steps + step) * fields + field), true);
      return code === MISSING ? NaN : low + (high - low) * code / (MISSING - 1);
    };
    steps.push({
      x: read(0, parameter),
      supported: read(1, {low: 0, high: 1}) === 1,
      mean: read(2 + 3 * responseIndex, response),
      low: read(3 + 3 * responseIndex, response),
      high: read(4 + 3 * responseIndex, response),
    });
  }
  const isNew = (step, k) => step.x !== steps[k - 1]?.x;
  return steps.filter((step, k) => isNew(step, k) && Number.isFinite(step.x + step.mean + step.low + step.high));
}

const storedColumn = ({column, log}) => ({...data.columns[column], log});
const unscaled = (column, place) => column.log ? 10 ** place : place;

// Two to five round values between two places on a column's axis.
function roundValues(column, low, high) {
  if (column.log && high - low > 2) return roundValues({log: false}, low, high).filter(Number.isInteger).map((k) => 10 ** k);
  const [first, last] = [low, high].map((place) => unscaled(column, place));
  const unit = 10 ** Math.floor(Math.log10((last - first) / 5));
  const step = [1, 2, 5, 10].map((factor) => factor * unit).find((size) => (last - first) / size <= 5);
  const start = Math.ceil(first / step);
  return Array.from({length: Math.floor(last / step) - start + 1}, (_, k) => (start + k) * step);
}

function curve(steps, x, y) {
  const along = (field) => steps.map((step) => [x(step.x), y(step[field])]);
  const means = along("mean");
  const firm = means.slice(1).map((end, k) => steps[k].supported && steps[k + 1].supported ? pathThrough([means[k], end]) : "");
  return [
    svg("path", {class: "band", d: pathThrough([...along("low"), ...along("high").reverse()])}),
    svg("path", {class: "mean unsupported", d: pathThrough(means)}),
    svg("path", {class: "mean", d: firm.join("")}),
  ];
}

function whiskers(steps, x, y) {
  return steps.flatMap((step) => [
    svg("path", {class: "whisker", d: pathThrough([[x(step.x), y(step.low)], [x(step.x), y(step.high)]])}),
    svg("circle", {class: step.supported ? "dot" : "dot unsupported", cx: x(step.x), cy: y(step.mean), r: 3}),
  ]);
}

function parameterTicks(parameter, [low, high], x) {
  const y = PANEL.bottom + 14;
  if (parameter.labels.length > MOST_LABELS) return [];
  if (parameter.labels.length) {
    return parameter.labels.map((label, k) => {
      const place = {transform: `translate(${x(k) + 3} ${y - 4}) rotate(-50)`, "text-anchor": "end"};
      return svg("text", place, shortened(label, 10));
    });
  }
  return [
    svg("text", {x: PANEL.left, y}, valueText(parameter, unscaled(parameter, low))),
    svg("text", {x: PANEL.right, y, "text-anchor": "end"}, valueText(parameter, unscaled(parameter, high))),
  ];
}

function readOut(parameter, response, step) {
  const [mean, low, high] = [step.mean, step.low, step.high].map((place) => {
    return valueText(response, unscaled(response, place), response.digits - 1);
  });
  const setting = valueText(parameter, unscaled(parameter, step.x));
  const nextRun = low === high ? "" : `, next run ${low} to ${high}`;
  return `At ${parameter.name} ${setting}: ${mean}${nextRun}${step.supported ? "" : " (not supported)"}`;
}

function drawPanel(picture, {point, stored, response, steps, range, output}) {
  const parameter = storedColumn(stored);
  const isCategory = parameter.labels.length > 0;
  const ends = isCategory ? [-0.5, parameter.labels.length - 0.5] : [stored.low, stored.high];
  const x = (place) => PANEL.left + (PANEL.right - PANEL.left) * (place - ends[0]) / (ends[1] - ends[0] || 1);
  const y = (place) => {
    const share = Math.min(Math.max((place - range[0]) / (range[1] - range[0]), 0), 1);
    return PANEL.bottom - (PANEL.bottom - PANEL.top) * share;
  };
  const level = (kind, value) => svg("path", {class: kind, d: `M${PANEL.left},${y(scaled(response, value))}H${PANEL.right}`});
  const ticks = roundValues(response, ...range);
  const tickText = (value) => {
    const place = {x: PANEL.left - 4, y: y(scaled(response, value)) + 4, "text-anchor": "end"};
    return svg("text", place, valueText(response, value, response.digits + 2));
  };
  picture.setAttribute("viewBox", `0 0 ${PANEL.width} ${PANEL.bottom + (isCategory ? 62 : 20)}`);
  picture.replaceChildren(
    ...ticks.map((value) => level("grid", value)),
    ...ticks.map(tickText),
    ...parameterTicks(parameter, ends, x),
    ...(isCategory ? whiskers : curve)(steps, x, y),
    ...response.limits.filter((limit) => Number.isFinite(scaled(response, limit))).map((limit) => level("limit", limit)),
    svg("circle", {
      class: "own",
      cx: x(scaled(parameter, parameter.front[point])),
      cy: y(scaled(response, response.front[point])),
      r: 4,
    }),
  );
  picture.onpointermove = picture.onpointerdown = (event) => {
    const pointer = new DOMPoint(event.clientX, event.clientY).matrixTransform(picture.getScreenCTM().inverse());
    const distance = (step) => Math.abs(x(step.x) - pointer.x);
    output.textContent = readOut(parameter, response, steps.reduce((a, b) => distance(b) < distance(a) ? b : a));
  };
}

function drawProfiles(point) {
  for (const [responseIndex, group] of document.querySelectorAll(".profile").entries()) {
    const response = storedColumn(data.profiles.responses[responseIndex]);
    const profiles = data.profiles.parameters.map((_, parameterIndex) => profileSteps(point, parameterIndex, responseIndex));
    // One scale for a response's panels lets their slopes be compared. Where the model only guesses, its band is cut off.
    const places = profiles.flat().flatMap((step) => step.supported ? [step.low, step.high] : [step.mean]);
    const marked = [response.low[point], response.high[point], ...response.limits].map((value) => scaled(response, value));
    const range = padded(extent([...places, ...marked]));
    const output = group.querySelector("output");
    output.textContent = "";
    for (const [k, picture] of group.querySelectorAll("svg").entries()) {
      drawPanel(picture, {point, stored: data.profiles.parameters[k], response, steps: profiles[k], range, output});
    }
  }
}

function drawLines(point, passing) {
  const line = (i) => pathThrough(data.columns.map((column, k) => [column.places[i], k + 0.5]));
  const few = (points) => points.filter((_, k) => k % Math.ceil(points.length / MOST_LINES) === 0);
  const kept = new Set(passing);
  element("lines").replaceChildren(
    svg("path", {class: "left-out", d: few(everyPoint.filter((i) => !kept.has(i))).map(line).join("")}),
    ...few(passing).map((i) => svg("path", {class: "kept", d: line(i)})),
    svg("path", {class: "own", d: line(point)}),
  );
}
