// Draws the timeline page from the JSON beside it. The user's text enters the page only through text nodes.
"use strict";
const byId = (id) => document.getElementById(id);
const { timeline, arrowTimes, overlap, sources } = JSON.parse(byId("data").textContent);
const { lanes, spans, arrows, findings } = timeline;
const ROW = 32, PAD = 7, GUTTER = 170, MARGIN = 12, CHARACTER = 7;
const KINDS = { compute: "compute", round: "round", commit: "Commit", wait: "Wait", barrier: "barrier or flag", call: "other call", blocked: "never finishes" };
const total = spans.reduce((latest, span) => Math.max(latest, span.end), 1);
let view = { start: 0, length: total }, selected = null, shownFile = null;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) => fill(document.createElementNS(byId("chart").namespaceURI, tag), attributes, children);
const time = (us) => `${Number(us.toFixed(us < 100 ? 2 : 0)).toLocaleString("en")} µs`;
const clip = (text, pixels) => text.length * CHARACTER <= pixels ? text : text.slice(0, Math.max(0, pixels / CHARACTER - 1)) + "…";
const classOf = (span) => span.blocked ? "blocked" : span.kind;
const textOf = (span) => span.text + (span.blocked ? " (never finishes)" : "");
const laneOf = (span) => `${lanes[span.lane].name}, ${lanes[span.lane].group}`;
const swatch = (kind) => html("span", { class: `swatch ${kind}` });
const prose = (text) => text.split("`").map((part, index) => index % 2 ? html("code", {}, part) : part);
const plotWidth = () => Math.max(1, byId("chart").clientWidth - GUTTER - MARGIN);
const xOf = (us, width) => GUTTER + (us - view.start) / view.length * width;

function describe(span) {
  const when = span.blocked ? `from ${time(span.start)}` : `${time(span.start)} to ${time(span.end)}`;
  return `${laneOf(span)}: ${textOf(span)}, ${when}` + (span.place ? `, at ${span.place.file}:${span.place.line}` : "");
}

// A group's heading takes a row of its own.
let rows = 0;
lanes.forEach((lane, index) => {
  lane.opensGroup = index === 0 || lanes[index - 1].group !== lane.group;
  rows += lane.opensGroup ? 1 : 0;
  lane.top = ROW * rows++;
});

function drawAxis(chart, width) {
  const rough = view.length / Math.max(1, width / 90), power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((factor) => factor * power >= rough) * power;
  const axis = byId("axis");
  axis.replaceChildren(svg("text", { x: 6, y: 14 }, "modelled time"));
  for (let tick = Math.ceil(view.start / step); tick * step <= view.start + view.length; tick++) {
    const x = xOf(tick * step, width);
    chart.append(svg("line", { class: "grid", x1: x, x2: x, y2: rows * ROW }));
    if (x < GUTTER + width - 20) axis.append(svg("text", { x, y: 14, "text-anchor": "middle" }, time(tick * step)));
  }
}

function drawLanes(chart) {
  for (const lane of lanes) {
    if (lane.opensGroup) {
      chart.append(svg("rect", { class: "band", y: lane.top - ROW, width: "100%", height: ROW }));
      chart.append(svg("text", { class: "group", x: 6, y: lane.top - 11 }, lane.group));
    }
    chart.append(svg("rect", { y: lane.top, width: GUTTER, height: ROW, fill: "transparent" }, svg("title", {}, lane.name)));
    chart.append(svg("text", { class: "lane", x: 18, y: lane.top + 20 }, clip(lane.name, GUTTER - 24)));
  }
}

// Draws what is in sight and at least a pixel past its neighbour, which bounds the work however long the run is.
function drawSpans(chart, width, inSight) {
  const reached = lanes.map(() => 0), drawn = new Set();
  spans.forEach((span, index) => {
    const left = Math.max(GUTTER, xOf(span.start, width)), right = Math.min(GUTTER + width, xOf(span.end, width));
    const y = lanes[span.lane].top + PAD;
    if (right < left || (right < reached[span.lane] + 1.5 && index !== selected)) return;
    reached[span.lane] = right;
    drawn.add(index);
    if (!inSight(y)) return;
    const classes = `span ${classOf(span)}` + (index === selected ? " selected" : "");
    const shape = { class: classes, "data-span": index, x: left, y, width: Math.max(1.5, right - left), height: ROW - 2 * PAD, rx: 2 };
    chart.append(svg("rect", shape, svg("title", {}, describe(span))));
    if (right - left > Math.min(60, textOf(span).length * CHARACTER + 6)) chart.append(svg("text", { x: left + 4, y: y + 13 }, clip(textOf(span), right - left - 6)));
  });
  return drawn;
}

// Arrows closer than a few pixels would hide the spans, so only the selected step's are always drawn.
function drawArrows(chart, width, drawn) {
  const taken = new Set();
  arrows.forEach(([from, to], index) => {
    const [x1, x2] = arrowTimes[index].map((us) => xOf(us, width)), chosen = from === selected || to === selected;
    const cell = `${spans[from].lane} ${spans[to].lane} ${Math.floor(x2 / 8)}`;
    if (x1 < GUTTER || x2 > GUTTER + width || !(chosen || (drawn.has(to) && !taken.has(cell) && taken.size < 3000))) return;
    taken.add(cell);
    const [top1, top2] = [from, to].map((span) => lanes[spans[span].lane].top), down = top2 > top1;
    const y1 = top1 + (down ? ROW - PAD : PAD), y2 = top2 + (down ? PAD : ROW - PAD), middle = (y1 + y2) / 2;
    chart.append(svg("path", { class: chosen ? "arrow selected" : "arrow", d: `M${x1} ${y1}C${x1} ${middle} ${x2} ${middle} ${x2} ${y2}` }));
  });
}

function draw() {
  const chart = byId("chart"), scroller = byId("scroller");
  chart.setAttribute("height", rows * ROW);
  const width = plotWidth(), top = scroller.scrollTop, bottom = top + scroller.clientHeight;
  const head = { id: "head", viewBox: "0 0 6 6", refX: 5, refY: 3, markerWidth: 6, markerHeight: 6, orient: "auto" };
  chart.replaceChildren(svg("marker", head, svg("path", { d: "M0 0L6 3L0 6z" })));
  drawAxis(chart, width);
  drawLanes(chart);
  drawArrows(chart, width, drawSpans(chart, width, (y) => y > top - 4 * ROW && y < bottom + 4 * ROW));
}

function show(start, length) {
  view = { start: Math.max(0, Math.min(total - length, start)), length };
  draw();
}

function zoom(factor, at = 0.5) {
  const length = Math.max(Math.min(total, 2), Math.min(total, view.length * factor));
  show(view.start + at * (view.length - length), length);
}

function showSource(place) {
  if (!place || !Object.hasOwn(sources, place.file)) return;
  const pane = byId("lines");
  if (shownFile !== place.file) {
    shownFile = place.file;
    byId("source").hidden = false;
    byId("file").textContent = place.file;
    const labels = findings.flatMap((finding) => finding.labels).filter((label) => label.frames[0]?.file === place.file);
    pane.replaceChildren();
    sources[place.file].split(/\r\n|\r|\n/).forEach((text, index) => {
      pane.append(html("div", { class: "line", "data-number": index + 1 }, text));
      for (const label of labels) if (label.frames[0].line === index + 1) pane.append(html("div", { class: "remark" }, `↑ ${label.text}`));
    });
  }
  pane.querySelector(".selected")?.classList.remove("selected");
  const line = pane.querySelector(`[data-number="${place.line}"]`);
  line?.classList.add("selected");
  if (line) pane.scrollTop = line.offsetTop - pane.clientHeight / 2;
}

function select(index) {
  const span = spans[index], scroller = byId("scroller"), top = lanes[span.lane].top;
  selected = index;
  byId("selection").textContent = describe(span);
  for (const row of byId("steps").querySelectorAll(".row")) row.classList.toggle("selected", Number(row.dataset.span) === index);
  showSource(span.place);
  if (top < scroller.scrollTop || top + ROW > scroller.scrollTop + scroller.clientHeight) scroller.scrollTop = top - scroller.clientHeight / 2;
  const outOfSight = span.end < view.start || span.start > view.start + view.length;
  show(outOfSight ? span.start - view.length / 2 : view.start, view.length);
}

function row(action, place, ...children) {
  const where = place ? `${place.file.split("/").pop()}:${place.line}` : "";
  const button = html("button", { class: "row" }, ...children, html("span", { class: "where" }, where));
  button.addEventListener("click", action);
  return button;
}

function tellStory() {
  byId("story").hidden = findings.length === 0;
  for (const finding of findings) {
    const paragraph = (name, ...text) => html("p", {}, html("b", {}, `${name}: `), ...text);
    byId("findings").append(html("article", { class: `finding ${finding.severity}` },
      html("h2", {}, `${finding.severity}[${finding.rule}]: ${finding.message}`),
      ...finding.labels.map(({ text, frames }) => row(() => showSource(frames[0]), frames[0], html("span", {}, text))),
      paragraph("Affects", finding.extent), ...finding.notes.map((note) => paragraph("Note", note)),
      paragraph("On a device", ...prose(finding.on_device)), paragraph("Fix", ...prose(finding.fix))));
  }
  byId("findings").firstChild?.after(byId("lead-up"));
  byId("lead-up").hidden = timeline.lead_up.length === 0;
  for (const index of timeline.lead_up) {
    const span = spans[index];
    const button = row(() => select(index), span.place, swatch(classOf(span)), html("span", { class: "lane" }, laneOf(span)), html("span", {}, textOf(span)));
    button.dataset.span = index;
    byId("steps").append(html("li", {}, button));
  }
}

function listen() {
  const chart = byId("chart");
  let drag = null;
  chart.addEventListener("pointerdown", (event) => {
    drag = { x: event.clientX, start: view.start, span: event.target.dataset.span };
    chart.setPointerCapture(event.pointerId);
  });
  chart.addEventListener("pointermove", (event) => {
    if (!drag || (!drag.moved && Math.abs(event.clientX - drag.x) < 4)) return;
    drag.moved = true;
    show(drag.start - (event.clientX - drag.x) / plotWidth() * view.length, view.length);
  });
  chart.addEventListener("pointerup", () => {
    if (drag && !drag.moved && drag.span !== undefined) select(Number(drag.span));
    drag = null;
  });
  chart.addEventListener("pointercancel", () => { drag = null; });
  chart.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(1.003 ** event.deltaY, (event.clientX - chart.getBoundingClientRect().left - GUTTER) / plotWidth());
  }, { passive: false });
  chart.addEventListener("keydown", (event) => {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (direction) show(view.start + direction * view.length / 10, view.length);
  });
  const aroundSelection = () => selected === null ? 0.5 : Math.max(0, Math.min(1, (spans[selected].start - view.start) / view.length));
  byId("zoom-in").addEventListener("click", () => zoom(0.5, aroundSelection()));
  byId("zoom-out").addEventListener("click", () => zoom(2));
  byId("zoom-fit").addEventListener("click", () => show(0, total));
  byId("scroller").addEventListener("scroll", draw);
  addEventListener("resize", draw);
}

document.title = byId("title").textContent = timeline.title;
byId("facts").textContent = timeline.facts.join(" ");
if (timeline.verdict) fill(byId("verdict"), { class: timeline.verdict }, [timeline.verdict]).hidden = false;
if (timeline.headline) fill(byId("headline"), {}, [timeline.headline]).hidden = false;
fill(byId("explanations"), {}, timeline.explanations.map((line) => html("li", {}, line))).hidden = timeline.explanations.length === 0;
const used = new Set(spans.map(classOf));
for (const [kind, name] of Object.entries(KINDS)) if (used.has(kind)) byId("legend").append(html("span", {}, swatch(kind), name));
if (lanes.length > 0) {
  byId("overlap").textContent = `${lanes[0].group}: compute ${time(overlap.compute)}, communication ${time(overlap.communication)}, both at once ${time(overlap.both)}`;
}
tellStory();
listen();
draw();
if (timeline.lead_up.length > 0) select(timeline.lead_up.at(-1));
showSource(findings[0]?.labels[0]?.frames[0] ?? (spans.find((span) => span.kind === "round") ?? spans.findLast((span) => span.place))?.place);
// Only now has the list its final width.
byId("steps").scrollTop = byId("steps").scrollHeight;
