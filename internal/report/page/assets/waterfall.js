// Drawing a story's steps and phases.

/** @param {Data} data @param {number[]} time By phase. @param {number} whole */
function phaseStack(data, time, whole) {
  return stack(data.phases.map(({ number, name, label }) => ({ tone: name, length: time[number], hint: `${label}: ${spellDuration(time[number])}` })), whole);
}

/** @param {Data} data @param {number[]} time By phase. */
function phaseLegend(data, time) {
  return html("ul", { class: "legend" }, ...data.phases.filter(({ number }) => time[number] > 0)
    .map(({ number, name, label }) => html("li", { class: name }, `${label} ${spellDuration(time[number])}`)));
}

/** @param {Data} data @param {Step} step @param {number} whole */
function stepRow(data, step, whole) {
  const bars = step.segments?.map(([number, offset, length]) => {
    const phase = /** @type {Phase} */ (data.phases.find((candidate) => candidate.number === number));
    return { tone: phase.name, start: step.start + offset, length, hint: `${phase.label}: ${spellDuration(length)}` };
  }) ?? [{ tone: "untimed", start: step.start, length: 0, hint: "The logs show only this moment" }];
  const label = html("span", { title: step.label }, step.label);
  label.style.paddingLeft = `${step.depth}em`;
  return html("div", { class: `step ${step.kind}`, role: "listitem" }, label, track(bars, whole),
    html("span", {}, spellDuration(step.length)), html("span", { class: "dim", title: step.note }, step.note));
}

/** @param {Data} data @param {Story} story @param {number} marked The row to mark, or -1. */
function waterfall(data, story, marked) {
  const scale = durationScale(story.length);
  const rows = (story.steps ?? []).map((step) => stepRow(data, step, story.length));
  rows[marked]?.setAttribute("aria-current", "true");
  const ruler = html("div", { class: "step", "aria-hidden": "true" }, html("span"),
    axis(scale.ticks, scale.share, (tick) => (tick === 0 ? "0" : spellTick(DURATION, tick))));
  return html("div", { class: "waterfall", role: "list", "aria-label": "Waterfall" }, ruler, ...rows);
}
