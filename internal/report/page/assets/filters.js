// The controls that choose which requests the whole page is about.

/** @type {Filter} */
const EVERYTHING = { place: DIMENSIONS.map(() => null), period: null };

class Filters {
  /** @param {Data} data @param {(change: Partial<Filter>) => void} choose */
  constructor(data, choose) {
    const { from, to } = periodOf(data, data.cells);
    const slot = data.slotLengths[0];
    this.presets = Object.entries({ "hour": HOUR, "24 hours": DAY, "7 days": 7 * DAY, "30 days": 30 * DAY })
      .filter(([, length]) => length % slot === 0 && length < to - from)
      .map(([name, length]) => ({ name: `Last ${name} of the logs`, period: { from: to - length, to } }));
    DIMENSIONS.forEach((id, dimension) => {
      const options = data.names[dimension].map((name, number) => new Option(name, String(number)));
      control(id).append(new Option("All", ""), ...options.sort((a, b) => a.text.localeCompare(b.text)));
      control(id).addEventListener("change", () =>
        choose({ place: DIMENSIONS.map((name) => (control(name).value === "" ? null : Number(control(name).value))) }));
    });
    this.zoomed = new Option("", "zoomed");
    control("period").append(new Option("All", ""), ...this.presets.map(({ name }) => new Option(name)));
    control("period").addEventListener("change", () =>
      choose({ period: this.presets.find(({ name }) => name === control("period").value)?.period ?? null }));
    byId("reset").addEventListener("click", () => {
      choose(EVERYTHING);
      control("agent").focus();
    });
  }

  /** @param {Subset} subset @param {number} total */
  show({ filter: { place, period }, requests }, total) {
    const preset = this.presets.find((candidate) => candidate.period === period);
    this.zoomed.remove();
    if (period && !preset) {
      this.zoomed.text = spellPeriod(period.from, period.to);
      control("period").append(this.zoomed);
    }
    const values = [...place.map((number) => String(number ?? "")), period ? preset?.name ?? "zoomed" : ""];
    [...DIMENSIONS, "period"].forEach((id, i) => {
      control(id).value = values[i];
      control(id).classList.toggle("active", values[i] !== "");
    });
    const isFiltered = values.some(Boolean);
    byId("reset").hidden = !isFiltered;
    byId("selected").textContent = isFiltered ? `${spellCount(requests)} of ${counted(total, "request")}` : "";
  }
}
