// Building elements. A string only ever becomes a text node or an attribute's value.

/** @typedef {Record<string, string | number>} Attributes */
/** @typedef {Node | string} Child */

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
function control(id) {
  return /** @type {HTMLSelectElement | HTMLInputElement} */ (byId(id));
}

/** @template {Element} E @param {E} element @param {Attributes} attributes @param {Child[]} children */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** @param {string} tag @param {Attributes} attributes @param {...Child} children */
function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Attributes} attributes @param {...Child} children */
function svg(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} label @param {() => void} action */
function button(label, action) {
  const element = html("button", { type: "button" }, label);
  element.addEventListener("click", action);
  return element;
}

/**
 * @template Row
 * @typedef {{title: string, heading?: Child, class?: string, hint?: string, cell: (row: Row) => Child}} Column
 */

/** @template Row @param {Column<Row>} column */
function headerCell(column) {
  return html("th", { scope: "col", class: column.class ?? "", title: column.hint ?? "" }, column.heading ?? column.title);
}

/** @template Row @param {Column<Row>[]} columns @param {Row} row */
function tableRow(columns, row) {
  return html("tr", {}, ...columns.map((column) => {
    const cell = html("td", { class: column.class ?? "" }, column.cell(row));
    if (cell.classList.contains("text")) cell.title = cell.textContent ?? "";
    return cell;
  }));
}

/** @template Row @param {string} id @param {Column<Row>[]} columns @param {Row[]} rows @param {string} ifEmpty */
function fillTable(id, columns, rows, ifEmpty) {
  if (rows.length === 0) return byId(id).replaceChildren(html("caption", { class: "dim" }, ifEmpty));
  byId(id).replaceChildren(
    html("thead", {}, html("tr", {}, ...columns.map(headerCell))),
    html("tbody", {}, ...rows.map((row) => tableRow(columns, row))),
  );
}

/** @typedef {{tone: string, start: number, length: number, hint?: string}} Bar */

/** Draws bars on an axis from 0 to whole. @param {Bar[]} bars @param {number} whole */
function track(bars, whole) {
  return html("div", { class: "track" }, ...bars.map((bar) => {
    const element = html("i", { class: bar.tone, title: bar.hint ?? "" });
    element.style.left = `${100 * bar.start / (whole || 1)}%`;
    element.style.width = `${100 * bar.length / (whole || 1)}%`;
    return element;
  }));
}

/** Lays parts end to end. @param {Omit<Bar, "start">[]} parts @param {number} whole */
function stack(parts, whole) {
  let end = 0;
  return track(parts.filter((part) => part.length > 0).map((part) => ({ ...part, start: (end += part.length) - part.length })), whole);
}

/** @param {number[]} ticks @param {(tick: number) => number} share @param {(tick: number) => string} spell */
function axis(ticks, share, spell) {
  return html("div", { class: "axis", "aria-hidden": "true" }, ...ticks.map((tick) => {
    const label = html("span", {}, spell(tick));
    label.style.left = `${100 * share(tick)}%`;
    return label;
  }));
}
