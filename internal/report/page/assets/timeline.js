// Reading the timeline and zooming into it, by pointer and by keyboard.

class Timeline {
  element = byId("timeline");
  plot = new TimelinePlot([], DURATION, 0);
  /** The slot that is being read. @type {number | null} */
  at = null;
  /** Where a range began. @type {number | null} */
  anchor = null;

  /** @param {(period: Period | null) => void} zoom */
  constructor(zoom) {
    this.zoom = zoom;
    const { element } = this;
    const follow = (/** @type {PointerEvent} */ event) => this.moveTo(this.plot.slotAt(event.clientX - element.getBoundingClientRect().left));
    element.addEventListener("pointermove", follow);
    element.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      this.anchor = null;
      follow(event);
      this.anchor = this.at;
      element.setPointerCapture(event.pointerId);
    });
    element.addEventListener("pointerup", () => {
      if (this.anchor !== null && this.anchor !== this.at) this.commit();
      this.anchor = null;
    });
    element.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && this.clear());
    element.addEventListener("pointercancel", () => this.clear());
    element.addEventListener("blur", () => this.clear());
    element.addEventListener("keydown", (event) => this.press(event));
  }

  /** @param {Subset} subset @param {number} figure */
  show(subset, figure) {
    const width = this.element.clientWidth;
    this.plot = new TimelinePlot(slotsOf(subset, figure, width), figure, width);
    this.element.replaceChildren(this.plot.element);
    const isApproximate = subset.data.error > 0;
    byId("timeline-title").replaceChildren(`${FIGURES[figure].title} over time `,
      html("small", {}, `n = ${spellCount(subset.sample(figure).count)}, log scale${isApproximate ? ", approximate" : ""}`));
    this.clear();
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { slots } = this.plot;
    const busy = [...slots.keys()].filter((index) => slots[index].part.requests > 0);
    /** @type {Record<string, number | undefined>} */
    const targets = {
      ArrowLeft: busy.findLast((index) => index < (this.at ?? Infinity)), ArrowRight: busy.find((index) => index > (this.at ?? -1)),
      Home: busy[0], End: busy.at(-1),
    };
    if (event.key === "Enter") this.commit();
    if (event.key === "Escape") this.zoom(null);
    const target = targets[event.key];
    if (target === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    this.anchor = event.shiftKey ? this.anchor ?? this.at : null;
    this.moveTo(target);
  }

  /** @param {number} index */
  moveTo(index) {
    const { slots, figure } = this.plot;
    if (slots.length === 0) return;
    this.at = Math.max(0, Math.min(index, slots.length - 1));
    const [first, last] = this.range(this.at);
    const { part, sample } = slots[this.at];
    const words = [spellPeriod(slots[first].from, slots[last].to)];
    if (first === last) {
      if (sample.count > 0) words.push(`p50 ${spellPercentile(figure, sample, 0)}, p95 ${spellPercentile(figure, sample, 1)}, n = ${spellCount(sample.count)}`);
      words.push(`${counted(part.requests, "request")}, ${spellCount(part.failures)} failed${part.sighted > 0 ? `, ${spellCount(part.retried)} retried` : ""}`);
    }
    byId("readout").textContent = words.join(" · ");
    this.plot.highlight(first, last - first + 1);
  }

  /** @param {number} at */
  range(at) {
    return [Math.min(at, this.anchor ?? at), Math.max(at, this.anchor ?? at)];
  }

  commit() {
    if (this.at === null) return;
    const [first, last] = this.range(this.at);
    this.zoom({ from: this.plot.slots[first].from, to: this.plot.slots[last].to });
  }

  clear() {
    this.at = this.anchor = null;
    this.plot.highlight(0, 0);
    byId("readout").textContent = "";
  }
}
