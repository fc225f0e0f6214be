// What the reader has picked and typed. It lives in the address after "#", so links and Back restore all of it.

const controls = [...document.querySelectorAll("[data-view]")];
const limitControls = controls.filter((control) => control.dataset.side);
const valueOf = (control) => control.type === "checkbox" ? String(Number(control.checked)) : control.value;
const defaults = new Map(controls.map((control) => [control, valueOf(control)]));
const firstPoint = data.recommended ?? 0;
let picked = firstPoint;
let drawnLayer = null;

function readAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  for (const control of controls) {
    const value = address.get(control.id) ?? defaults.get(control);
    if (control.type === "checkbox") control.checked = value === "1";
    else control.value = value;
    if (control.selectedIndex === -1) control.value = defaults.get(control);
  }
  const point = data.numbers.indexOf(Number(address.get("point")));
  picked = point === -1 ? firstPoint : point;
}

// Shows what has changed, and makes it a step that Back undoes.
function commit() {
  show();
  const changed = controls.filter((control) => valueOf(control) !== defaults.get(control));
  const entries = changed.map((control) => [control.id, valueOf(control)]);
  const address = `#${new URLSearchParams([["point", data.numbers[picked]], ...entries])}`;
  if (address !== location.hash) history.pushState(null, "", address);
}

// A comma is taken only where this page itself writes one, so that "0,5" is refused and not read as 5.
function typedNumber(text) {
  const tidy = text.trim().replace("−", "-");
  if (/^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/.test(tidy)) return Number(tidy.replaceAll(",", ""));
  return /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(tidy) ? Number(tidy) : NaN;
}

const MEETS = {
  least: (value, limit) => value >= limit,
  most: (value, limit) => value <= limit,
  label: (value, limit) => value === limit,
};

// The points within the typed limits, and the controls whose text is no number.
function filtered() {
  const typed = limitControls.filter((control) => control.value.trim());
  const unreadable = typed.filter((control) => Number.isNaN(typedNumber(control.value)));
  let passing = everyPoint;
  for (const control of typed.filter((each) => !unreadable.includes(each))) {
    const values = data.columns[control.dataset.column].front;
    const limit = typedNumber(control.value);
    passing = passing.filter((i) => MEETS[control.dataset.side](values[i], limit));
  }
  return {passing, unreadable};
}

// Of the `passing` points, a supported one that differs least from the recommendation.
function nearestToRecommended(passing) {
  const objectives = data.columns.filter((column) => column.objective);
  const gaps = (i) => objectives.map((column) => column.places[i] - column.places[firstPoint]);
  const distance = (i) => Math.hypot(...gaps(i)) + (data.supported[i] ? 0 : objectives.length);
  return passing.reduce((a, b) => distance(b) < distance(a) ? b : a);
}

function showFilter({passing, unreadable}) {
  const count = (points) => points.length.toLocaleString("en");
  let status = `${count(passing)} of ${count(everyPoint)} points are within your limits.`;
  if (passing === everyPoint) status = `All ${count(everyPoint)} points are shown.`;
  if (!passing.length) status = "No point is within your limits. Loosen one.";
  if (unreadable.length) status = `“${unreadable[0].value}” is ignored: write numbers like 1200.5. ${status}`;
  element("filter-status").textContent = status;
  element("filter-status").classList.toggle("alert", !passing.length || unreadable.length > 0);
  element("filter").classList.toggle("screen-only", passing === everyPoint);
  for (const control of limitControls) {
    control.setAttribute("aria-invalid", unreadable.includes(control));
    // A limit that came with a link must not work unseen.
    if (control.value) control.closest("details")?.setAttribute("open", "");
  }
}

function showPicked(passing) {
  for (const span of document.querySelectorAll("[data-follows] [data-field]")) {
    span.textContent = data.points[picked][span.dataset.field][span.dataset.index];
  }
  if (!element("picked")) return;
  element("picked-outside").hidden = passing.includes(picked);
  element("slider").max = Math.max(passing.length - 1, 0);
  element("slider").value = Math.max(passing.indexOf(picked), 0);
  element("slider").disabled = passing.length < 2;
}

function show() {
  const filter = filtered();
  if (element("picked")) {
    showFilter(filter);
    drawLines(picked, filter.passing);
  }
  showPicked(filter.passing);
  drawProfiles(picked);
  const view = {
    point: picked,
    horizontal: element("horizontal").value,
    vertical: element("vertical").value,
    colour: element("colour")?.value ?? 0,
    whole: element("whole").checked,
  };
  const drawn = [drawFront(view, filter.passing, pick)];
  if (data.map && element("layer").value !== drawnLayer) {
    drawnLayer = element("layer").value;
    drawn.push(drawMap(drawnLayer));
  }
  return Promise.all(drawn);
}

function pick(point) {
  picked = point;
  commit();
}

function keepPickWithinLimits() {
  const {passing} = filtered();
  if (passing.length && !passing.includes(picked)) picked = nearestToRecommended(passing);
}

function clearLimits() {
  for (const control of limitControls) control.value = "";
  commit();
}

// The cells come from Python, which has already kept names and labels from becoming formulas.
function tableText(point, separator) {
  const quoted = (cell) => /["\r\n\t,;]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
  return [data.table[0], data.table[point + 1]].map((cells) => `${cells.map(quoted).join(separator)}\r\n`).join("");
}

function download(point) {
  const link = document.createElement("a");
  // Without the byte order mark, Excel reads the file in the system's code page.
  link.href = `data:text/csv;charset=utf-8,${encodeURIComponent(`\uFEFF${tableText(point, ",")}`)}`;
  link.download = `point-${data.numbers[point]}.csv`;
  link.click();
  return `Saved as ${link.download}.`;
}

async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    return "Copied.";
  } catch {
    return `The browser did not allow copying. Select this instead: ${text}`;
  }
}

function linkTo(point) {
  const url = new URL(location.href);
  const address = new URLSearchParams(point === picked ? url.hash.slice(1) : "");
  address.set("point", data.numbers[point]);
  url.hash = address.toString();
  return url.href;
}

const ACTIONS = {
  copy: (point) => copy(tableText(point, "\t")),
  download,
  link: (point) => copy(linkTo(point)),
};

function listen() {
  addEventListener("hashchange", () => {
    readAddress();
    show();
  });
  for (const control of controls) control.addEventListener("change", commit);
  for (const control of limitControls) {
    control.addEventListener("input", () => {
      keepPickWithinLimits();
      show();
    });
  }
  for (const button of document.querySelectorAll("[data-action]")) {
    button.addEventListener("click", async () => {
      const point = button.closest("[data-follows]") ? picked : data.recommended;
      button.parentElement.querySelector("output").textContent = await ACTIONS[button.dataset.action](point);
    });
  }
  element("slider")?.addEventListener("input", (event) => {
    picked = filtered().passing[event.target.value];
    show();
  });
  element("slider")?.addEventListener("change", commit);
  element("clear")?.addEventListener("click", clearLimits);
}

async function start() {
  readAddress();
  await show();
  listen();
  await Promise.all([...document.querySelectorAll("[data-validation]")].map(drawValidation));
  if (picked !== firstPoint) element("picked").scrollIntoView();
  document.body.dataset.ready = "true";
}

start();
