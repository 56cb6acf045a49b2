"""The panel's style sheet. Its colours are JupyterLab's, so it follows the theme."""

DIAGRAM_SIZE = 620, 256  # pixels
SOURCE_LINES = 13

STYLE = """
.csimnb {
  --ink: var(--jp-ui-font-color1, #222); --dim: var(--jp-ui-font-color2, #666);
  --paper: var(--jp-layout-color1, #fff); --shade: var(--jp-layout-color2, #eee);
  --rule: var(--jp-border-color2, #ddd); --accent: var(--jp-brand-color1, #1976d2);
  --bad: var(--jp-error-color1, #d32f2f); --lit: #f5c40050; --red: #e5393528;
  --mono: var(--jp-code-font-family, monospace);
  --jp-widgets-inline-height: 24px; --jp-widgets-font-size: 12px; --jp-widgets-margin: 0px;
  max-width: 1240px; min-width: 880px; gap: 4px; color: var(--ink); font-size: 12px;
}
.csimnb .widget-box { overflow: visible; }
.csimnb .widget-html, .csimnb .widget-html-content { min-width: 0; line-height: 18px !important; }
.csimnb .jupyter-button { width: auto; flex: none; padding: 0 8px; border-radius: 3px; }
.csimnb .jupyter-button:focus:not(:focus-visible), .csimnb .jupyter-button:hover
  { box-shadow: none !important; outline: none !important; }
.csimnb .jupyter-button:hover:enabled { filter: brightness(0.94); }
.csimnb input[type=text], .csimnb select
  { border-radius: 3px; border-color: var(--rule) !important; padding-block: 0 !important; }
.csimnb .bar { flex: none; gap: 3px; align-items: center; }
.csimnb .apart { margin-left: 9px; }
.csimnb .grow { flex: 1 1 0; min-width: 0; width: auto; }
.csimnb .wide { width: 240px; }
.csimnb .dim { color: var(--dim); }
.csimnb .bad { color: var(--bad); }
.csimnb .clock { font-variant-numeric: tabular-nums; white-space: nowrap; min-width: 150px; }
.csimnb .clock b { font-size: 15px; }
.csimnb .history .widget-readout { min-width: 64px; max-width: none; text-align: right; }
.csimnb .status { height: 22px; }
.csimnb .status p { margin: 0; padding: 2px 8px; background: var(--shade); border-radius: 3px; }
.csimnb .status:has(.alarm, .warning) { height: auto; }
.csimnb .status p:not(.alarm, .warning)
  { white-space: nowrap; overflow: hidden; text-overflow: ellipsis; }
.csimnb .status .alarm { background: var(--red); max-height: 54px; overflow: auto; }
.csimnb .status .warning { background: var(--lit); }

.csimnb .row { gap: 4px; }
.csimnb .lower { height: 204px; }
.csimnb .pane.pane { border: 1px solid var(--rule); border-radius: 4px; overflow: hidden; }
.csimnb .pane > .bar { padding: 2px 4px; border-bottom: 1px solid var(--rule); }
.csimnb .scroll.scroll { flex: 1 1 0; min-height: 0; overflow: auto; }
.csimnb .note { padding: 6px 8px; margin: 0; color: var(--dim); }
.csimnb .diagram { flex: none; width: 622px; height: 258px; }
.csimnb .side { flex: 0 0 34%; min-width: 0; gap: 4px; }
.csimnb .map { flex: 1 1 0; min-height: 0; background: #fff; color: #666; }
.csimnb .map .widget-html-content
  { height: 100%; display: flex; flex-direction: column; align-items: center; padding: 4px;
    box-sizing: border-box; }
.csimnb .map svg { flex: 1 1 0; min-height: 0; }
.csimnb .map small { color: #666; line-height: 13px; }
[data-jp-theme-light=false] .csimnb :is(.map, .diagram img)
  { filter: invert(0.88) hue-rotate(180deg); }
[data-jp-theme-light=false] .csimnb .map { border-color: #ccc; }
.csimnb .output .widget-html-content
  { max-height: 64px; overflow: auto; display: flex; flex-direction: column-reverse; }
.csimnb .pane pre
  { margin: 0; padding: 2px 6px; color: inherit;
    font: 11.5px/15px var(--mono); white-space: pre-wrap; }

.csimnb .listing { display: grid; align-content: start; }
.csimnb .listing > * { grid-area: 1 / 1; min-width: max-content; }
.csimnb .line { font: 12px/17px var(--mono); height: 17px; white-space: pre; padding-right: 8px; }
.csimnb .line i
  { display: inline-block; min-width: 38px; padding-right: 10px; text-align: right;
    font-style: normal; color: var(--dim); }
.csimnb .line.breakpoint
  { background-image: radial-gradient(circle at 10px 50%, #e53935 4.5px, transparent 5.5px); }
.csimnb .line.current { background-color: var(--lit); box-shadow: inset 3px 0 #e69f00; }
.csimnb .line.failed { background-color: var(--red); box-shadow: inset 3px 0 var(--bad); }
.csimnb .listing .jupyter-button { height: 17px; width: 100%; background: none; }
.csimnb .listing .jupyter-button:hover
  { background: radial-gradient(circle at 10px 50%, #e5393560 4.5px, transparent 5.5px); }
.csimnb .line :is(.k, .kc, .kn, .ow) { color: var(--jp-mirror-editor-keyword-color, green); }
.csimnb .line :is(.s1, .s2, .sd, .sa, .si) { color: var(--jp-mirror-editor-string-color, brown); }
.csimnb .line :is(.mi, .mf) { color: var(--jp-mirror-editor-number-color, green); }
.csimnb .line :is(.nf, .nc) { color: var(--jp-mirror-editor-def-color, blue); }
.csimnb .line .c1 { color: var(--jp-mirror-editor-comment-color, teal); }

.csimnb .tabs { flex: none; border-bottom: 1px solid var(--rule); }
.csimnb .tabs > div { display: flex; flex-wrap: wrap; }
.csimnb .tabs .jupyter-button
  { margin: 0; padding: 0 6px; border-radius: 0; background: none; color: var(--dim); }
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
  { font: 11.5px/17px var(--mono); border-top: 1px solid var(--shade); vertical-align: top; }
.csimnb td.values { white-space: normal; }
.csimnb .variable { display: inline-block; padding: 0 5px; margin-right: 6px; border-radius: 3px; }
.csimnb .changed { background: var(--lit); }
.csimnb .beside { display: flex; gap: 12px; align-items: start; }
.csimnb .beside > * { flex: 1 1 auto; }
.csimnb .entry { padding: 1px 4px; }
"""
