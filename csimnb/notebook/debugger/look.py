"""The panel's style sheet. Its colours are JupyterLab's, so it follows the theme."""

STYLE = """
.csimnb {
  --ink: var(--jp-ui-font-color1, #222); --dim: var(--jp-ui-font-color2, #666);
  --paper: var(--jp-layout-color1, #fff); --shade: var(--jp-layout-color2, #eee);
  --rule: var(--jp-border-color2, #ddd); --accent: var(--jp-brand-color1, #1976d2);
  --bad: var(--jp-error-color1, #d32f2f); --lit: #f5c40050; --red: #e5393528;
  --blue: #1976d222; --text: 12px;
  --mono: var(--jp-code-font-family, monospace);
  --jp-widgets-inline-height: 24px; --jp-widgets-font-size: 12px; --jp-widgets-margin: 0px;
  container-type: inline-size; width: 100%; gap: 4px; color: var(--ink); font-size: 12px;
}
.csimnb .widget-box { overflow: visible; }
.csimnb .widget-html, .csimnb .widget-html-content { min-width: 0; line-height: 1.5 !important; }
.csimnb .jupyter-button { width: auto; flex: none; padding: 0 8px; border-radius: 3px; }
.csimnb .jupyter-button:focus:not(:focus-visible), .csimnb .jupyter-button:hover
  { box-shadow: none !important; outline: none !important; }
.csimnb .jupyter-button:hover:enabled { filter: brightness(0.94); }
.csimnb input[type=text], .csimnb select
  { border-radius: 3px; border-color: var(--rule) !important; padding-block: 0 !important; }
.csimnb .bar { flex: none; gap: 3px; align-items: center; }
.csimnb .buttons { flex-wrap: wrap; gap: 4px 9px; }
.csimnb .bar > .widget-text { flex: 1 1 72px; width: 72px; }
.csimnb .until { flex-direction: row-reverse; }
.csimnb .grow { flex: 1 1 0; min-width: 0; width: auto; }
.csimnb .wide { width: 240px; }
.csimnb .dim { color: var(--dim); }
.csimnb .bad { color: var(--bad); }
.csimnb .clock { font-variant-numeric: tabular-nums; white-space: nowrap; min-width: 150px; }
.csimnb .total { min-width: 128px !important; white-space: nowrap; }
.csimnb .clock b { font-size: 15px; }
.csimnb .history .widget-readout { min-width: 64px; max-width: none; text-align: right; }
.csimnb .status p { margin: 0; padding: 2px 8px; background: var(--shade); border-radius: 3px;
  max-height: 72px; overflow: auto; overflow-wrap: anywhere; }
.csimnb .status .alarm { background: var(--red); }
.csimnb .status .warning { background: var(--lit); }
.csimnb .status progress { vertical-align: middle; }

.csimnb .panes.panes {
  display: grid; gap: 4px; height: 530px; min-height: 300px; overflow: hidden; resize: vertical;
  grid-template: "diagram source" 5fr "map inspector" 3.6fr "map output" 1.3fr / 1fr 1fr;
}
.csimnb .panes:not(.printing) > .inspector:not(.enlarged) { grid-row-end: -1; }
@container (width < 720px) {
  .csimnb .status p:first-child { min-height: 36px; }
  .csimnb .panes.panes { grid-template: "diagram diagram" 4.5fr "source source" 4.5fr
    "map inspector" 3.6fr "map output" 1.3fr / 2fr 3fr; }
  .csimnb .panes.panes:not(.single) { height: 760px; }
}
.csimnb .diagram { grid-area: diagram; }
.csimnb .source { grid-area: source; }
.csimnb .map { grid-area: map; }
.csimnb .inspector { grid-area: inspector; }
.csimnb .output { grid-area: output; }
.csimnb .pane.pane { position: relative; min-width: 0; min-height: 0; overflow: hidden;
  border: 1px solid var(--rule); border-radius: 4px; }
.csimnb .pane.enlarged { grid-area: 1 / 1 / -1 / -1; --text: 17px; }
.csimnb .panes.single > .pane:not(.enlarged),
.csimnb .panes:not(.printing) > .output:not(.enlarged) { display: none; }
.csimnb .enlarge.enlarge { position: absolute; top: 2px; right: 2px; z-index: 1; width: 24px;
  padding: 0; color: var(--dim); }
.csimnb .source .page > .bar { padding: 2px 29px 2px 2px; border-bottom: 1px solid var(--rule); }
.csimnb .scroll.scroll { flex: 1 1 0; min-height: 0; overflow: auto; }
.csimnb .note { padding: 6px 30px 6px 8px; margin: 0; color: var(--dim); }
.csimnb .map > .page { background: #fff; color: #666; }
.csimnb .map .widget-html-content
  { height: 100%; display: flex; flex-direction: column; align-items: center; padding: 4px;
    box-sizing: border-box; }
.csimnb .map svg { flex: 1 1 0; min-height: 0; }
.csimnb .map.enlarged svg { max-width: none !important; }
.csimnb .map small { color: #666; line-height: 13px; }
[data-jp-theme-light=false] .csimnb :is(.map > .page, .diagram img)
  { filter: invert(0.88) hue-rotate(180deg); }
.csimnb .printed { flex: 1 1 0; min-height: 0; }
.csimnb .printed .widget-html-content
  { overflow: auto; display: flex; flex-direction: column-reverse; }
.csimnb .pane pre
  { flex: none; margin: 0 0 auto; padding: 2px 6px; color: inherit; overflow-wrap: anywhere;
    font: var(--text)/1.25 var(--mono); white-space: pre-wrap; }

.csimnb .listing { display: block; position: relative; }
.csimnb .listing :is(.widget-html, .widget-html-content) { position: static; }
.csimnb .line { display: flex; font: var(--text)/1.42 var(--mono); cursor: pointer; }
.csimnb .line i
  { flex: none; min-width: 5ch; padding-right: 1.2ch; text-align: right; user-select: none;
    font-style: normal; color: var(--dim); background: var(--dot) no-repeat; }
.csimnb .line > span
  { flex: 1 1 0; min-width: 0; white-space: pre-wrap; overflow-wrap: anywhere; tab-size: 4;
    padding-left: calc(var(--indent) + 4ch); text-indent: calc(-4ch - var(--indent)); }
.csimnb .line:hover
  { --dot: radial-gradient(circle at 0.9em 0.7em, #e5393560 0.37em, transparent 0.45em); }
.csimnb .line.breakpoint
  { --dot: radial-gradient(circle at 0.9em 0.7em, #e53935 0.37em, transparent 0.45em); }
.csimnb .line::after
  { padding-right: 6px; color: var(--dim); font-size: 0.9em; font-style: italic; }
.csimnb .line.paused { background: var(--lit); box-shadow: inset 3px 0 #e69f00; }
.csimnb .line.paused::after { content: "paused"; }
.csimnb .line.blocked { background: var(--blue); box-shadow: inset 3px 0 var(--accent); }
.csimnb .line.blocked::after { content: "waits"; }
.csimnb .line.failed { background: var(--red); box-shadow: inset 3px 0 var(--bad); }
.csimnb .line.failed::after { content: "failed"; }
.csimnb .line.ended { box-shadow: inset 0 -2px var(--dim); }
.csimnb .line.ended.here::after { content: "ended"; }
.csimnb .line.ended.perhaps::after { content: "may have ended here"; }
.csimnb .line :is(.k, .kc, .kn, .ow) { color: var(--jp-mirror-editor-keyword-color, green); }
.csimnb .line :is(.s1, .s2, .sd, .sa, .si) { color: var(--jp-mirror-editor-string-color, brown); }
.csimnb .line :is(.mi, .mf) { color: var(--jp-mirror-editor-number-color, green); }
.csimnb .line :is(.nf, .nc) { color: var(--jp-mirror-editor-def-color, blue); }
.csimnb .line .c1 { color: var(--jp-mirror-editor-comment-color, teal); }

.csimnb .tabs { flex: none; padding-right: 26px; border-bottom: 1px solid var(--rule); }
.csimnb .tabs > div { display: flex; flex-wrap: wrap; }
.csimnb .tabs .jupyter-button
  { margin: 0; padding: 0 5px; border-radius: 0; background: none; color: var(--dim); }
.csimnb .tabs .jupyter-button.mod-active
  { color: var(--ink); box-shadow: inset 0 -2px var(--accent) !important; }
.csimnb .page { flex: 1 1 0; min-height: 0; }
.csimnb .page > .bar { padding: 3px 4px; }
.csimnb table { border-collapse: collapse; min-width: 100%; }
.csimnb :is(th, td) { padding: 1px 8px; text-align: left; white-space: nowrap; }
.csimnb :is(th, td):last-child { width: 100%; }
.csimnb th
  { position: sticky; top: 0; background: var(--paper); color: var(--dim); font-weight: 500; }
.csimnb td
  { font: calc(var(--text) - 0.5px)/1.48 var(--mono);
    border-top: 1px solid var(--shade); vertical-align: top; }
.csimnb td.values { white-space: normal; }
.csimnb .variable { display: inline-block; padding: 0 5px; margin-right: 6px; border-radius: 3px; }
.csimnb .changed { background: var(--lit); }
.csimnb .beside { display: flex; gap: 12px; align-items: start; }
.csimnb .beside > * { flex: 1 1 auto; }
.csimnb .entry { padding: 1px 4px; flex-wrap: wrap; }
.csimnb .entry > .grow { flex-basis: 130px; }
.csimnb .entry > .widget-html { flex: 0 1 auto; max-width: calc(100% - 36px); }
.csimnb .scroll > .widget-vbox { flex: 1 1 0; min-width: 0; }
"""
