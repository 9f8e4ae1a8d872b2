// The timeline page around its chart: the findings, the source, the controls, and the start.
const KINDS = {
  compute: "compute", round: "round", commit: "Commit", wait: "Wait", barrier: "barrier or flag", call: "other call",
  serial: "serial", blocked: "never finishes",
};
// With more groups of lanes than this, arrows between them cross everything else.
const GROUPS_WITH_ALL_ARROWS = 4;
const MAX_LINKS = 3;
const swatch = (kind) => html("span", { class: `swatch ${kind}` });
const prose = (text) => text.split("`").map((part, index) => index % 2 ? html("code", {}, part) : part);
let shownFile = null;

function button(attributes, action, ...children) {
  const node = html("button", attributes, ...children);
  node.addEventListener("click", action);
  return node;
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

// The far ends of arrows may lie many screens away, so they are offered as links.
function links(word, ends) {
  const link = (index) => button({ class: "link" }, () => select(index), `${spans[index].text} (${laneOf(spans[index])})`);
  const more = ends.length > MAX_LINKS ? [`and ${ends.length - MAX_LINKS} more`] : [];
  return ends.length > 0 ? [`; ${word}`, ...ends.slice(0, MAX_LINKS).map(link), ...more] : [];
}

function select(index) {
  const span = spans[index];
  selected = index;
  const [causes, effects] = [0, 1].map((far) => arrows.filter((arrow) => arrow[1 - far] === index).map((arrow) => arrow[far]));
  byId("selection").replaceChildren(describe(span), ...links("after", causes), ...links("before", effects));
  for (const row of byId("steps").querySelectorAll(".row")) row.classList.toggle("selected", Number(row.dataset.span) === index);
  showSource(span.place);
  reveal(span);
}

function row(action, place, ...children) {
  const where = place ? `${place.file.split("/").pop()}:${place.line}` : "";
  return button({ class: "row" }, action, ...children, html("span", { class: "where" }, where));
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
    const step = row(() => select(index), span.place, swatch(classOf(span)), html("span", { class: "lane" }, laneOf(span)), html("span", {}, textOf(span)));
    step.dataset.span = index;
    byId("steps").append(html("li", {}, step));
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
  byId("filter").addEventListener("input", () => {
    layOut();
    byId("scroller").scrollTop = 0;
    draw();
  });
  byId("jump").addEventListener("change", ({ target }) => {
    const inGroup = lanes.filter((lane) => lane.group === target.value), lane = inGroup.find((each) => each.top !== null) ?? inGroup[0];
    unhide(lane);
    byId("scroller").scrollTop = lane.top - ROW;
    target.value = "";
    draw();
  });
  byId("all-arrows").addEventListener("change", draw);
  byId("scroller").addEventListener("scroll", draw);
  new ResizeObserver(draw).observe(byId("scroller"));
}

function introduce() {
  document.title = byId("title").textContent = timeline.title;
  byId("made").textContent = `${new Date(made.seconds * 1000).toISOString().slice(0, 16).replace("T", " ")} UTC, hccl-sched ${made.version}`;
  byId("facts").textContent = timeline.facts.join(" ");
  if (timeline.verdict) fill(byId("verdict"), { class: timeline.verdict }, [timeline.verdict]).hidden = false;
  byId("headline").textContent = timeline.headline;
  fill(byId("explanations"), {}, timeline.explanations.map((line) => html("li", {}, line))).hidden = timeline.explanations.length === 0;

  const used = new Set(spans.map(classOf)), groups = [...new Set(lanes.map((lane) => lane.group))];
  for (const [kind, name] of Object.entries(KINDS)) if (used.has(kind)) byId("legend").append(html("span", {}, swatch(kind), name));
  if (lanes.length > 0) {
    byId("overlap").textContent = `${lanes[0].group}: compute ${time(overlap.compute)}, communication ${time(overlap.communication)}, both at once ${time(overlap.both)}`;
  }
  groups.sort(new Intl.Collator("en", { numeric: true }).compare);
  byId("jump").append(...groups.map((group) => html("option", { value: group }, group)));
  byId("filter").hidden = byId("jump").hidden = !timeline.verdict;
  byId("all-arrows").checked = groups.length <= GROUPS_WITH_ALL_ARROWS;
}

introduce();
tellStory();
layOut();
// The source comes first, because it takes width from the chart and the list.
const opening = findings[0]?.labels[0]?.frames[0] ?? timeline.remarked ?? (spans.find((span) => span.kind === "round") ?? spans.findLast((span) => span.place))?.place;
showSource(opening);
listen();
draw();
if (timeline.lead_up.length > 0) select(timeline.lead_up.at(-1));
showSource(opening);
byId("steps").scrollTop = byId("steps").scrollHeight;
