"""The report's style sheet, which takes the colours of the page around it, and its script."""

STYLE = """
.sl { --line: #8884; --wash: #8881; --right: #129a74; --near: #c98a00; --false: #dc4c3e;
  --absent: #3b82d6; --paper: var(--body-background-fill, var(--jp-layout-color0, Canvas));
  font: 15px/1.5 system-ui, sans-serif; text-align: left; }
.sl h3 { font-size: 16px; font-weight: 600; margin: 24px 0 6px; }
.sl h4 { font-size: 14px; font-weight: 600; margin: 0 0 8px; overflow-wrap: anywhere; }
.sl h5 { font-size: 11px; letter-spacing: .06em; text-transform: uppercase; opacity: .75;
  margin: 0; }
.sl .sl-note { font-size: 13px; opacity: .8; margin: 6px 0; overflow-wrap: anywhere; }
.sl .sl-problem, .sl .sl-notice { border-left: 4px solid var(--near); background: var(--wash);
  padding: 8px 12px; margin: 0 0 8px; border-radius: 4px; overflow-wrap: anywhere; }
.sl .sl-problem { border-color: var(--false); }
.sl .sl-inputs { display: flex; flex-wrap: wrap; gap: 0 20px; font-size: 14px; margin: 0 0 10px;
  overflow-wrap: anywhere; }
/* An animation that follows the scrolling runs only where there is something to scroll to. */
.sl .sl-scroll { overflow-x: auto; animation: sl-overflows linear both;
  animation-timeline: scroll(self inline); }
@keyframes sl-overflows { from, to { --cue: block; --pin: sticky; --cover: var(--paper); } }
.sl .sl-scroll::before { content: "Scroll sideways for more columns →"; display: var(--cue, none);
  position: sticky; left: 0; font-size: 12px; text-align: right; color: var(--absent); }
.sl .sl-scroll tr > :first-child { position: var(--pin, static); left: 0;
  background: var(--cover, none); }
.sl .sl-scroll td:not(.sl-number) { overflow-wrap: anywhere; min-width: 6.5em; }
[data-sl-script] .sl .sl-tall { max-height: 560px; }
[data-sl-script] .sl .sl-tall thead { position: sticky; top: 0; z-index: 1;
  background: var(--paper); }
.sl .sl-sort { all: unset; }
[data-sl-script] .sl .sl-sort { cursor: pointer; }
[data-sl-script] .sl .sl-sort::after { content: "\\a0↕"; opacity: .5; }
[data-sl-script] .sl [aria-sort=ascending] .sl-sort::after { content: "\\a0↑"; opacity: 1; }
[data-sl-script] .sl [aria-sort=descending] .sl-sort::after { content: "\\a0↓"; opacity: 1; }
.sl .sl-sort:focus-visible, .sl tr:focus-visible { outline: 2px solid var(--absent);
  outline-offset: -1px; }
.sl summary { cursor: pointer; font-size: 13px; padding: 6px 10px; }
.sl table { border-collapse: collapse; width: 100%; margin: 0; border: 0; font-size: 14px; }
.sl tr { border: 0; }
.sl th, .sl td { padding: 5px 10px; border: 0; border-bottom: 1px solid var(--line);
  text-align: left; }
.sl th { font-size: 12px; font-weight: 600; vertical-align: bottom; }
.sl .sl-upright .sl-number { writing-mode: sideways-lr; text-align: left; vertical-align: middle;
  padding: 6px 2px; height: 150px; overflow-wrap: anywhere; line-height: 1.1; }
.sl .sl-upright + tbody td { padding: 2px 5px; font-size: 12px; text-align: center; }
.sl .sl-upright + tbody td:first-child { text-align: left; min-width: 13em; }
.sl a[data-filter]:not([href]) { color: inherit; text-decoration: none; }
.sl .sl-number { text-align: right; font-variant-numeric: tabular-nums; }
.sl td.sl-number { white-space: nowrap; }
.sl .sl-cards { display: grid; gap: 10px;
  grid-template-columns: repeat(auto-fit, minmax(140px, 1fr)); }
.sl .sl-card { border: 1px solid var(--line); border-radius: 10px; padding: 10px 14px;
  background: var(--wash); font-size: 13px; }
.sl .sl-card:first-child { border-color: var(--absent); box-shadow: inset 0 3px var(--absent); }
.sl .sl-card strong { display: block; font-size: 30px; line-height: 1.25; font-weight: 650; }
.sl .sl-card small { font-size: 12px; opacity: .8; }
.sl .sl-charts, .sl .sl-panes { display: grid; gap: 8px 20px; margin: 8px 0;
  grid-template-columns: repeat(auto-fit, minmax(min(290px, 100%), 1fr)); }
.sl .sl-chart svg { width: 100%; max-width: 520px; height: auto; }
.sl .sl-bars { display: grid; grid-template-columns: auto 1fr auto; gap: 6px 10px; max-width: 560px;
  align-items: center; font-size: 13px; }
.sl .sl-bars div { background: var(--wash); }
.sl .sl-bars i { display: block; height: 16px; print-color-adjust: exact; }
.sl .sl-document { border: 1px solid var(--line); border-radius: 10px; padding: 12px 14px;
  margin: 12px 0; }
.sl .sl-count { font-weight: 400; opacity: .8; margin-left: 10px; white-space: nowrap; }
.sl .sl-text { overflow-wrap: anywhere; line-height: 2.1; font-size: 14px;
  margin: 0; }
.sl mark, .sl .sl-tag { color: inherit; border: 1.5px solid var(--tone, #888); border-radius: 4px;
  padding: 1px 3px; background: color-mix(in srgb, var(--tone, #888) 14%, transparent); }
.sl mark:has(mark) { padding: 4px 3px; }
.sl .sl-tag { font-size: 12px; white-space: nowrap; padding: 1px 6px; }
.sl .sl-legend { display: flex; align-items: center; flex-wrap: wrap; gap: 6px; margin: 8px 0; }
.sl .sl-right { --tone: var(--right); }
.sl .sl-near { --tone: var(--near); border-style: double; border-width: 3px; }
.sl .sl-false { --tone: var(--false); border-style: dashed; }
.sl .sl-absent { --tone: var(--absent); border-style: dotted; border-width: 2px; }
.sl .sl-label { font: 600 9.5px/1.5 system-ui, sans-serif; letter-spacing: .03em; color: #fff;
  background: color-mix(in srgb, var(--tone, #888) 70%, #000); border-radius: 8px; padding: 1px 5px;
  margin-left: 5px; vertical-align: 1px; white-space: nowrap; user-select: none; }
.sl .sl-plain { --tone: #888; }
.sl mark.sl-lit { background: #ffd84d; color: #111; outline: 2px solid #b88700; }
.sl .sl-items { table-layout: fixed; }
.sl .sl-items td { vertical-align: top; overflow-wrap: anywhere; }
.sl .sl-items thead th:first-child { width: 22%; }
.sl .sl-items .sl-tag { display: inline-block; white-space: normal; overflow-wrap: normal; }
.sl .sl-row { border-left: 3px solid var(--line); }
.sl .sl-row th { background: var(--wash); font-size: 13px; overflow-wrap: anywhere; }
.sl .sl-verdict { font-weight: 400; margin-left: 10px; }
.sl .sl-name, .sl .sl-cause { display: block; font-size: 11.5px; opacity: .85; }
.sl .sl-name { font-weight: 600; }
.sl .sl-quote { overflow-wrap: anywhere; white-space: pre-wrap; }
.sl .sl-arrow { background: #666; color: #fff; border-radius: 8px; padding: 0 6px;
  font-size: 12px; }
.sl .sl-differs { background: color-mix(in srgb, var(--near) 35%, transparent); font-weight: 600;
  text-decoration: underline; }
.sl .sl-sentence { display: block; font-size: 12.5px; line-height: 1.8; margin-top: 3px;
  padding-left: 8px; border-left: 2px solid var(--line); }
.sl .sl-sentence mark { border-width: 0 0 2px; border-style: solid; border-radius: 2px;
  background: color-mix(in srgb, var(--tone) 28%, transparent); padding: 1px 2px; }
[data-sl-script] .sl tr[data-lights]:is(:hover, :focus) { background: var(--wash); }
/* The text stays in sight while the rows that light it scroll by. Gradio puts its container in
   front of each selector within @media, so these cannot begin with the page's root. */
@media (min-width: 720px) and (min-height: 560px) {
  .sl .sl-pinned:is([data-sl-script] *) { position: sticky; top: 0; z-index: 1; padding: 4px 0;
    background: var(--paper); border-bottom: 1px solid var(--line); }
  .sl .sl-pinned .sl-text:is([data-sl-script] *) { max-height: 240px; overflow-y: auto;
    padding: 2px; }
  .sl tr[data-lights]:is([data-sl-script] *) { scroll-margin-top: 290px; }
}
@media (max-width: 600px) {
  .sl th, .sl td { padding: 5px 4px; font-size: 12.5px; }
  .sl .sl-document { padding: 8px; }
  .sl .sl-items thead th:first-child { width: 27%; }
  /* Sentences need the width, so their kind goes above them. */
  .sl .sl-items:has(.sl-sentence) tr { display: grid; grid-template-columns: 1fr 1fr; }
  .sl .sl-items:has(.sl-sentence) tr > :first-child { grid-column: span 2; width: auto; border: 0; }
}
@media print {
  .sl .sl-tall, .sl .sl-text { max-height: none !important; }
}
"""

# Its listeners are on the document, so they serve HTML that is inserted later too. The report reads
# well without it: `data-sl-script` turns on the styles that promise something.
SCRIPT = """
(() => {
  if (document.documentElement.hasAttribute("data-sl-script")) return;
  document.documentElement.setAttribute("data-sl-script", "");

  function sortBy(heading) {
    const table = heading.closest("table"), body = table.tBodies[0];
    const isNumber = heading.classList.contains("sl-number");
    const wasAscending = heading.getAttribute("aria-sort") === "ascending";
    for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", wasAscending ? "descending" : "ascending");
    const text = (row) => row.cells[heading.cellIndex].textContent;
    const number = (row) => Number(text(row).replaceAll(",", ""));
    const compare = (a, b) =>
      isNumber ? number(a) - number(b) : text(a).localeCompare(text(b), "en", { numeric: true });
    body.append(...[...body.rows].sort((a, b) => (wasAscending ? compare(b, a) : compare(a, b))));
  }

  // Scrolls the pane alone. scrollIntoView would move the page from under the pointer.
  function reveal(pane, marks) {
    const frame = pane.getBoundingClientRect();
    const top = marks[0].getBoundingClientRect().top - frame.top;
    const bottom = marks.at(-1).getBoundingClientRect().bottom - frame.top;
    if (top < 0 || bottom > frame.height)
      pane.scrollTop += top - Math.max(8, (frame.height - (bottom - top)) / 2);
  }

  let source = null;
  function light(target) {
    const lighting = (element) => element?.closest?.(".sl [data-lights]") ?? null;
    const next = lighting(target) ?? lighting(document.activeElement);
    if (next === source) return;
    source = next;
    for (const mark of document.querySelectorAll(".sl-lit")) mark.classList.remove("sl-lit");
    if (!source) return;
    const keys = new Set(source.dataset.lights.split(" "));
    for (const pane of source.closest(".sl-document").querySelectorAll(".sl-text")) {
      const marks = [...pane.querySelectorAll("[data-keys]")].filter((mark) =>
        mark.dataset.keys.split(" ").some((key) => keys.has(key)));
      for (const mark of marks) mark.classList.add("sl-lit");
      if (marks.length && !pane.contains(source)) reveal(pane, marks);
    }
  }

  document.addEventListener("click", (event) => {
    const button = event.target.closest?.(".sl .sl-sort");
    if (button) sortBy(button.closest("th"));
  });
  // Not mouseover, which also fires when the keyboard scrolls the page under a resting pointer.
  document.addEventListener("mousemove", (event) => light(event.target));
  document.addEventListener("focusin", (event) => light(event.target));
  document.addEventListener("focusout", (event) => light(event.relatedTarget));
})();
"""
