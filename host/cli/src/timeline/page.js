// The timeline page around its chart: the findings, the source, the controls, and the start.
const KINDS = {
  compute: "compute", round: "round", transfer: "peer memory", commit: "Commit", wait: "Wait", barrier: "barrier or cross-core flag", call: "other call",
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

const linesOf = (file) => sources[file].split(/\r\n|\r|\n/);

// What the findings say of each line, as in the terminal.
function remarksOn(file) {
  const all = findings.flatMap((finding) => finding.labels).flatMap(({ text, frames }) => frames.map((place, depth) => {
    const callee = frames[depth - 1], name = callee?.file === place.file ? `line ${callee.line}` : callee && fileAndLine(callee);
    return { ...place, text: callee ? `${name} is reached from here` : text };
  }));
  return all.filter((remark) => remark.file === file);
}

// Opens one of a step's frames, and lists them all if it was reached through calls.
function showSource(frames, depth = 0) {
  const known = frames.filter((frame) => Object.hasOwn(sources, frame.file)), place = known[depth];
  if (!place) return;
  byId("frames").replaceChildren(...(known.length > 1 ? known : []).map((frame, index) => {
    const code = html("code", {}, (linesOf(frame.file)[frame.line - 1] ?? "").trim());
    const node = row(() => showSource(known, index), [frame], html("span", {}, index === 0 ? "in" : "from"), code);
    node.classList.toggle("selected", index === depth);
    return node;
  }));
  const pane = byId("lines");
  if (shownFile !== place.file) {
    shownFile = place.file;
    byId("source").hidden = false;
    byId("file").textContent = place.file;
    const remarks = remarksOn(place.file);
    pane.replaceChildren();
    linesOf(place.file).forEach((text, index) => {
      pane.append(html("div", { class: "line", "data-number": index + 1 }, text));
      const here = new Set(remarks.filter((remark) => remark.line === index + 1).map((remark) => remark.text));
      for (const remark of here) pane.append(html("div", { class: "remark" }, `↑ ${remark}`));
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
  for (const row of byId("story").querySelectorAll(".row")) row.classList.toggle("selected", Number(row.dataset.span) === index);
  showSource(framesOf(span));
  reveal(span);
}

function row(action, frames, ...children) {
  const where = frames.slice(0, 2).map(fileAndLine).join(" from ");
  return button({ class: "row" }, action, ...children, html("span", { class: "where" }, where));
}

// A finding's labels, and the further steps that it speaks of. Each leads to its step, or else only to its line.
function markRows({ labels }, marked) {
  return Array.from({ length: Math.max(labels.length, marked.length) }, (_, place) => {
    const index = marked[place] ?? null, span = spans[index];
    const { text, frames } = labels[place] ?? { text: `${laneOf(span)}: ${span.text}`, frames: [] };
    if (index === null) return row(() => showSource(frames), frames, html("span", {}, text));
    const node = row(() => select(index), frames, swatch(`${classOf(span)} marked`), html("span", {}, text));
    node.dataset.span = index;
    return node;
  });
}

function tellStory() {
  byId("story").hidden = findings.length === 0;
  for (const [number, finding] of findings.entries()) {
    const paragraph = (name, ...text) => html("p", {}, html("b", {}, `${name}: `), ...text);
    byId("findings").append(html("article", { class: `finding ${finding.severity}` },
      html("h2", {}, `${finding.severity}[${finding.rule}]: ${finding.message}`),
      ...markRows(finding, marks[number] ?? []),
      paragraph("Affects", finding.extent), ...finding.notes.map((note) => paragraph("Note", note)),
      paragraph("On a device", ...prose(finding.on_device)), paragraph("Fix", ...prose(finding.fix))));
  }
  byId("findings").firstChild?.after(byId("lead-up"));
  byId("lead-up").hidden = timeline.lead_up.length === 0;
  for (const index of timeline.lead_up) {
    const span = spans[index];
    const step = row(() => select(index), framesOf(span), swatch(classOf(span) + (span.marked ? " marked" : "")), html("span", { class: "lane" }, laneOf(span)), html("span", {}, textOf(span)));
    step.dataset.span = index;
    byId("steps").append(html("li", {}, step));
  }
}

function listen() {
  const chart = byId("chart");
  let drag = null;
  chart.addEventListener("pointerdown", (event) => {
    drag = { x: event.clientX, start: view.start, span: event.target.dataset.span, lane: lanes[event.target.dataset.lane] };
    chart.setPointerCapture(event.pointerId);
  });
  chart.addEventListener("pointermove", (event) => {
    if (!drag || (!drag.moved && Math.abs(event.clientX - drag.x) < 4)) return;
    drag.moved = true;
    show(drag.start - (event.clientX - drag.x) / plotWidth() * view.length, view.length);
  });
  chart.addEventListener("pointerup", () => {
    if (drag && !drag.moved && drag.span !== undefined) select(Number(drag.span));
    if (drag && !drag.moved && drag.lane) unfold([drag.lane], !drag.lane.unfolded);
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
  byId("pipes").addEventListener("change", ({ target }) => unfold(lanes, target.checked));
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
  if (spans.some((span) => span.marked)) byId("legend").append(html("span", {}, swatch("marked"), "in a finding"));
  byId("pipes").parentNode.hidden = !lanes.some((lane) => lane.pipes.length > 1);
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
const typical = spans.find((span) => span.kind === "round") ?? spans.findLast((span) => span.chain !== undefined) ?? {};
const opening = findings.flatMap((finding) => finding.labels).find((label) => label.frames.length > 0)?.frames ?? (timeline.remarked ? [timeline.remarked] : framesOf(typical));
showSource(opening);
listen();
draw();
if (Number.isInteger(marks[0]?.[0])) select(marks[0][0]);
showSource(opening);
byId("steps").scrollTop = byId("steps").scrollHeight;
