// The chart of the timeline page: which lanes are shown and where, and how they are drawn. page.js follows it.
// The user's text enters the page only through text nodes.
"use strict";
const byId = (id) => document.getElementById(id);
const { timeline, arrowTimes, overlap, sources, made } = JSON.parse(byId("data").textContent);
const { lanes, spans, chains, arrows, findings, marks } = timeline;
const ROW = 24, PAD = 4, GUTTER = 150, MARGIN = 12, CHARACTER = 7, MAX_ARROWS = 3000;
const PIPES = ["S", "MTE2", "MTE1", "M", "V", "FIX", "MTE3"], MARKED_WIDTH = 7;
const total = spans.reduce((latest, span) => Math.max(latest, span.end), 1);
let view = { start: 0, length: total }, selected = null, shownLanes = [], chartHeight = 0;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) => fill(document.createElementNS(byId("chart").namespaceURI, tag), attributes, children);
const time = (us) => `${Number(us.toFixed(us < 100 ? 2 : 0))} µs`;
const clip = (text, pixels) => text.length * CHARACTER <= pixels ? text : text.slice(0, Math.max(0, pixels / CHARACTER - 1)) + "…";
const classOf = (span) => span.blocked ? "blocked" : span.kind;
const textOf = (span) => span.text + (span.blocked ? " (never finishes)" : "");
const laneOf = (span) => `${lanes[span.lane].name}, ${lanes[span.lane].group}`;
const framesOf = (span) => chains[span.chain] ?? [];
const fileAndLine = (place) => `${place.file.split("/").pop()}:${place.line}`;
const rowsOf = (lane) => lane.unfolded ? 1 + lane.pipes.length : 1;
const topOf = (span, lane = lanes[span.lane]) => lane.top === null ? null : lane.top + (lane.unfolded ? ROW * (1 + lane.pipes.indexOf(span.pipe)) : 0);
const plotWidth = () => Math.max(1, byId("chart").clientWidth - GUTTER - MARGIN);
const xOf = (us, width) => GUTTER + (us - view.start) / view.length * width;

function describe(span) {
  const when = span.blocked ? `from ${time(span.start)}` : `${time(span.start)} to ${time(span.end)}`;
  const pipe = span.pipe && span.pipe !== "S" ? ` on ${span.pipe}` : "", where = framesOf(span).map(fileAndLine).join(" from ");
  return `${laneOf(span)}: ${textOf(span)}${pipe}, ${when}` + (where ? `, at ${where}` : "");
}

// The terms of "ranks 0-2, 5" or "AIC0, AIV1-AIV3", and of a filter. A term with no stem is a rank.
function terms(text) {
  const plain = text.toLowerCase().replace(/ranks?/g, " ").replaceAll("stream1.", "second_");
  const found = plain.matchAll(/([a-z_]+)?(?:(\d+)(?:\s*[-–]\s*[a-z_]*(\d+))?)?/g);
  return [...found].filter(([whole]) => whole).map(([, stem = "", low, high = low]) => ({ stem, low: Number(low ?? 0), high: Number(high ?? Infinity) }));
}

lanes.forEach((lane) => Object.assign(lane, { spans: [], ranks: terms(lane.group), cores: terms(lane.name) }));
spans.forEach((span, index) => lanes[span.lane].spans.push(index));
for (const lane of lanes) lane.pipes = PIPES.filter((pipe) => lane.spans.some((index) => spans[index].pipe === pipe));

// Gives each lane that passes the filter its place. A group's heading takes a row of its own.
function layOut() {
  const wanted = terms(byId("filter").value);
  const meet = (want, have) => have.stem.startsWith(want.stem) && want.low <= have.high && have.low <= want.high;
  const passes = (wants, haves) => wants.length === 0 || wants.some((want) => haves.some((have) => meet(want, have)));
  const [ranks, cores] = [wanted.filter((term) => !term.stem), wanted.filter((term) => term.stem)];
  for (const lane of lanes) lane.top = null;
  shownLanes = lanes.filter((lane) => passes(ranks, lane.ranks) && passes(cores, lane.cores));
  let rows = 0;
  shownLanes.forEach((lane, index) => {
    lane.opensGroup = index === 0 || shownLanes[index - 1].group !== lane.group;
    rows += lane.opensGroup ? 1 : 0;
    lane.top = ROW * rows;
    rows += rowsOf(lane);
  });
  chartHeight = ROW * rows;
  byId("chart").setAttribute("height", chartHeight);
  byId("shown").textContent = wanted.length > 0 ? `${shownLanes.length} of ${lanes.length} lanes` : "";
}

function drawAxis(chart, width) {
  const rough = view.length / Math.max(1, width / 90), power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((factor) => factor * power >= rough) * power;
  const axis = byId("axis");
  axis.replaceChildren(svg("text", { x: 6, y: 14 }, "modelled time"));
  for (let tick = Math.ceil(view.start / step); tick * step <= view.start + view.length; tick++) {
    const x = xOf(tick * step, width);
    chart.append(svg("line", { class: "grid", x1: x, x2: x, y2: chartHeight }));
    if (x < GUTTER + width - 20) axis.append(svg("text", { x, y: 14, "text-anchor": "middle" }, time(tick * step)));
  }
}

// Draws the spans that are at least a pixel past their neighbour, which bounds the work however long the run is.
function drawLane(chart, lane, width, drawn) {
  if (lane.opensGroup) {
    chart.append(svg("rect", { class: "band", y: lane.top - ROW, width: "100%", height: ROW }));
    chart.append(svg("text", { class: "group", x: 6, y: lane.top - 8 }, lane.group));
  }
  const unfolds = lane.pipes.length > 1, hint = unfolds ? `${lane.name}: click to ${lane.unfolded ? "fold" : "unfold"} its pipes` : lane.name;
  const handle = unfolds ? { class: "unfolds", "data-lane": lanes.indexOf(lane) } : {};
  chart.append(svg("rect", { y: lane.top, width: GUTTER, height: ROW, fill: "transparent", ...handle }, svg("title", {}, hint)));
  if (unfolds) chart.append(svg("text", { x: 6, y: lane.top + 16 }, lane.unfolded ? "▾" : "▸"));
  if (lane.unfolded) chart.append(...lane.pipes.map((pipe, row) => svg("text", { class: "pipe", x: 34, y: lane.top + ROW * (row + 1) + 16 }, pipe)));
  chart.append(svg("text", { class: "lane", x: 18, y: lane.top + 16 }, clip(lane.name, GUTTER - 24)));
  const reached = new Map(), marked = [];
  for (const index of lane.spans) {
    const span = spans[index], y = topOf(span) + PAD;
    const left = Math.max(GUTTER, xOf(span.start, width)), right = Math.min(GUTTER + width, xOf(span.end, width));
    if (right < left || (right < (reached.get(y) ?? 0) + 1.5 && index !== selected && !span.marked)) continue;
    reached.set(y, right);
    drawn.add(index);
    const classes = `span ${classOf(span)}` + (span.marked ? " marked" : "") + (index === selected ? " selected" : "");
    const shape = { class: classes, "data-span": index, x: left, y, width: Math.max(span.marked ? MARKED_WIDTH : 1.5, right - left), height: ROW - 2 * PAD, rx: 2 };
    const parts = [svg("rect", shape, svg("title", {}, describe(span)))];
    if (right - left > Math.min(60, textOf(span).length * CHARACTER + 6)) parts.push(svg("text", { x: left + 4, y: y + 12 }, clip(textOf(span), right - left - 6)));
    if (span.marked) marked.push(...parts);
    else chart.append(...parts);
  }
  // Last, so that no neighbour hides them.
  chart.append(...marked);
}

// The selected step's arrows are always drawn. Of the others, those within a few pixels would hide the spans.
function drawArrows(chart, width, drawn) {
  const taken = new Set(), all = byId("all-arrows").checked;
  arrows.forEach(([from, to], index) => {
    const chosen = from === selected || to === selected;
    if (!chosen && !(all && drawn.has(to) && taken.size < MAX_ARROWS)) return;
    const [x1, x2] = arrowTimes[index].map((us) => xOf(us, width));
    const [top1, top2] = [from, to].map((span) => topOf(spans[span])), down = top2 > top1;
    const cell = `${top1} ${top2} ${Math.floor(x2 / 8)}`;
    if (top1 === null || top2 === null || x1 < GUTTER || x2 > GUTTER + width || (!chosen && taken.has(cell))) return;
    taken.add(cell);
    const y1 = top1 + (down ? ROW - PAD : PAD), y2 = top2 + (down ? PAD : ROW - PAD), middle = (y1 + y2) / 2;
    chart.append(svg("path", { class: chosen ? "arrow selected" : "arrow", d: `M${x1} ${y1}C${x1} ${middle} ${x2} ${middle} ${x2} ${y2}` }));
  });
}

// Only the lanes in sight are drawn, so the page is as quick for 768 ranks as for 2.
function draw() {
  const chart = byId("chart"), { scrollTop, clientHeight } = byId("scroller"), width = plotWidth(), drawn = new Set();
  const head = { id: "head", viewBox: "0 0 6 6", refX: 5, refY: 3, markerWidth: 6, markerHeight: 6, orient: "auto" };
  chart.replaceChildren(svg("marker", head, svg("path", { d: "M0 0L6 3L0 6z" })));
  drawAxis(chart, width);
  const inSight = shownLanes.filter((lane) => lane.top > scrollTop - 8 * ROW && lane.top < scrollTop + clientHeight + 8 * ROW);
  for (const lane of inSight) drawLane(chart, lane, width, drawn);
  drawArrows(chart, width, drawn);
  const empty = lanes.length > 0 ? "No lane passes the filter." : "No execution was recorded.";
  byId("heading").textContent = shownLanes.find((lane) => lane.top > scrollTop)?.group ?? empty;
}

function show(start, length) {
  view = { start: Math.max(0, Math.min(total - length, start)), length };
  draw();
}

function zoom(factor, at = 0.5) {
  const length = Math.max(Math.min(total, 2), Math.min(total, view.length * factor));
  show(view.start + at * (view.length - length), length);
}

function unfold(chosen, unfolded) {
  for (const lane of chosen) lane.unfolded = unfolded && lane.pipes.length > 1;
  layOut();
  draw();
}

// Lifts the filter if it hides the lane.
function unhide(lane) {
  if (lane.top !== null) return;
  byId("filter").value = "";
  layOut();
}

function reveal(span) {
  const lane = lanes[span.lane], scroller = byId("scroller");
  unhide(lane);
  const top = topOf(span), hidden = top < scroller.scrollTop + ROW || top + ROW > scroller.scrollTop + scroller.clientHeight;
  if (hidden) scroller.scrollTop = top - scroller.clientHeight / 2;
  const outOfSight = span.end < view.start || span.start > view.start + view.length;
  show(outOfSight ? span.start - view.length / 2 : view.start, view.length);
}
