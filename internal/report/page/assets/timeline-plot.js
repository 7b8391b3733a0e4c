// Drawing a figure's percentiles over time, above the number of requests.

/** @typedef {Period & {part: Subset, sample: Sample}} Slot */

const PLOT = { left: 46, right: 6, top: 8, bottom: 178, barsTop: 202, barsBottom: 242, height: 262 };

/** Cuts a subset into as many slots as have room. @param {Subset} subset @param {number} figure @param {number} width @returns {Slot[]} */
function slotsOf(subset, figure, width) {
  const { data, cells, filter } = subset;
  if (cells.length === 0) return [];
  const { from, to } = filter.period ?? periodOf(data, cells);
  // The percentiles of a handful of requests are only noise, so few requests get few slots.
  const most = Math.min(width / 11, Math.max(subset.requests / 3, 48));
  const length = data.slotLengths.find((ms) => (to - from) / ms <= most) ?? Math.max(...data.slotLengths);
  const slots = [];
  for (let start = data.origin + Math.floor((from - data.origin) / length) * length; start < to; start += length) {
    const period = { from: Math.max(start, filter.period?.from ?? start), to: Math.min(start + length, filter.period?.to ?? Infinity) };
    const part = subset.narrowed({ period });
    slots.push({ ...period, part, sample: part.sample(figure) });
  }
  return slots;
}

class TimelinePlot {
  /** @param {Slot[]} slots @param {number} figure @param {number} width */
  constructor(slots, figure, width) {
    this.slots = slots;
    this.figure = figure;
    this.width = width;
    this.pitch = Math.max(width - PLOT.left - PLOT.right, 0) / Math.max(slots.length, 1);
    this.cursor = svg("rect", { class: "cursor", y: 0, height: PLOT.barsBottom, width: 0 });
    this.element = svg("svg", { height: PLOT.height, "aria-hidden": "true" }, ...this.percentiles(), ...this.volumes(), ...this.dates(), this.cursor);
  }

  /** @param {number} index */
  x(index) {
    return PLOT.left + index * this.pitch;
  }

  /** @param {number} x */
  slotAt(x) {
    return Math.floor((x - PLOT.left) / this.pitch);
  }

  /** @param {number} first @param {number} count */
  highlight(first, count) {
    filled(this.cursor, { x: this.x(first), width: count * this.pitch }, []);
  }

  /** @param {number} y @param {string} label */
  rule(y, label) {
    return [
      svg("line", { class: "rule", x1: PLOT.left, x2: this.width - PLOT.right, y1: y, y2: y }),
      svg("text", { x: PLOT.left - 7, y: y + 4, "text-anchor": "end" }, label),
    ];
  }

  percentiles() {
    const known = this.slots.flatMap(({ sample }, index) => (sample.count > 0 ? [{ index, values: sample.percentiles.map(Number) }] : []));
    if (known.length === 0) return [svg("text", { x: "50%", y: PLOT.bottom / 2, "text-anchor": "middle" }, "No selected request has this figure.")];
    const scale = logScale(this.figure, Math.min(...known.map(({ values }) => values[0])), Math.max(...known.map(({ values }) => values[1])), 7);
    const y = (/** @type {number} */ value) => PLOT.bottom - scale.share(value) * (PLOT.bottom - PLOT.top);
    const curves = [1, 0].map((which) => {
      const points = known.map(({ index, values }) => ({ index, cx: this.x(index + 0.5), cy: y(values[which]) }));
      // A dotted line bridges slots without the figure, where a solid one would claim values.
      const path = (/** @type {boolean} */ isGap) => points.map(({ index, cx, cy }, i) =>
        `${i > 0 && (index - points[i - 1].index > 1) === isGap ? "L" : "M"}${cx} ${cy}`).join("");
      return svg("g", { class: `p${PERCENTS[which]}` }, svg("path", { d: path(false) }), svg("path", { class: "gap", d: path(true) }),
        ...points.map(({ cx, cy }) => svg("circle", { cx, cy, r: this.pitch < 10 ? 1.8 : 2.6 })));
    });
    return [...scale.ticks.flatMap((tick) => this.rule(y(tick), spellTick(this.figure, tick))), ...curves];
  }

  volumes() {
    const most = Math.max(1, ...this.slots.map(({ part }) => part.requests));
    const width = Math.min(this.pitch * 0.8, 40);
    const bars = this.slots.flatMap(({ part }, index) =>
      Object.entries({ volume: part.requests, retried: part.retried, failed: part.failures }).filter(([, count]) => count > 0)
        .sort((a, b) => b[1] - a[1]).map(([tone, count]) => {
          const height = Math.max((PLOT.barsBottom - PLOT.barsTop) * count / most, 0.6);
          return svg("rect", { class: tone, x: this.x(index + 0.5) - width / 2, y: PLOT.barsBottom - height, width, height });
        }));
    return [...this.rule(PLOT.barsTop, most.toLocaleString("en-US", { notation: "compact" })), ...this.rule(PLOT.barsBottom, "0"), ...bars];
  }

  dates() {
    const length = Math.max(...this.slots.slice(0, 3).map((slot) => slot.to - slot.from));
    const least = Math.ceil(76 / this.pitch) * length;
    const round = [5e3, 15e3, 3e4, MINUTE, 5 * MINUTE, 15 * MINUTE, 30 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY]
      .find((ms) => ms >= least && ms % length === 0) ?? (length < DAY ? Math.ceil(least / DAY) * DAY : least);
    return this.slots.flatMap(({ from, part }, index) => {
      if ((from - part.data.origin) % round !== 0 || this.x(index) > this.width - 30) return [];
      const date = new Date(from).toLocaleDateString("en-US", { timeZone: "UTC", month: "short", day: "numeric", year: round > 27 * DAY ? "2-digit" : undefined });
      return [svg("text", { x: this.x(index + (length >= DAY ? 0.5 : 0)), y: PLOT.height - 4, "text-anchor": "middle" }, from % DAY === 0 ? date : spellClock(from, round).slice(11))];
    });
  }
}
