"""The report's style sheet. It takes the colours of the page around it."""

STYLE = """
.sl { --line: #8884; --wash: #8881; --right: #129a74; --near: #c98a00; --false: #dc4c3e;
  --absent: #3b82d6; font: 15px/1.5 system-ui, sans-serif; text-align: left; }
.sl h3 { font-size: 16px; font-weight: 600; margin: 24px 0 6px; }
.sl h4 { font-size: 14px; font-weight: 600; margin: 0 0 8px; overflow-wrap: anywhere; }
.sl h5 { font-size: 11px; letter-spacing: .06em; text-transform: uppercase; opacity: .75;
  margin: 0; }
.sl .sl-note { font-size: 13px; opacity: .8; margin: 6px 0; overflow-wrap: anywhere; }
.sl .sl-problem, .sl .sl-notice { border-left: 4px solid var(--near); background: var(--wash);
  padding: 8px 12px; margin: 0 0 8px; border-radius: 4px; overflow-wrap: anywhere; }
.sl .sl-problem { border-color: var(--false); }
.sl .sl-scroll { overflow-x: auto; }
.sl summary { cursor: pointer; font-size: 13px; padding: 6px 10px; }
.sl table { border-collapse: collapse; width: 100%; margin: 0; border: 0; font-size: 14px; }
.sl tr { border: 0; }
.sl th, .sl td { padding: 5px 10px; border: 0; border-bottom: 1px solid var(--line);
  text-align: left; }
.sl th { font-size: 12px; font-weight: 600; vertical-align: bottom; }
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
.sl .sl-label { font-size: 10.5px; font-weight: 600; opacity: .85; margin-left: 4px;
  white-space: nowrap; }
.sl .sl-label b { background: #8883; border-radius: 8px; padding: 0 5px; margin-left: 4px; }
.sl .sl-items .sl-label { display: block; margin: 0; font-size: 11.5px; white-space: normal; }
.sl .sl-items td { vertical-align: top; }
.sl .sl-items { table-layout: fixed; }
.sl .sl-items th:first-child { width: 24%; }
.sl .sl-items .sl-tag { display: inline-block; white-space: normal; }
.sl .sl-quote { overflow-wrap: anywhere; white-space: pre-wrap; }
@media (max-width: 600px) {
  .sl th, .sl td { padding: 5px 4px; font-size: 12.5px; }
  .sl .sl-document { padding: 8px; }
  .sl .sl-items th:first-child { width: 28%; }
}
"""
