export const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16" fill="#3d9d91">
<path d="M0 10h4v6H0zM6 1h4v15H6z"/><path d="M12 11h4v5h-4z" fill="#eeb04a"/></svg>`;

/** The one style sheet. The Content-Security-Policy admits it by its hash, and no other style. */
export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f6f5f1; --card: #fff; --sunk: #f1f0eb; --line: #e0ded6; --ink: #22231f; --soft: #66675f;
  --link: #0f6a62; --read: #3d9d91; --written: #eeb04a; --fresh: #8a8fa0; --cost: #6688c4;
  --compaction: #7443c4; --prune: #bd3f2a; --good: #1d7038; --warn: #8f5a00; --bad: #b8232f;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #151715; --card: #1e211e; --sunk: #282b28; --line: #353935; --ink: #e7e7e1; --soft: #a1a49b;
    --link: #6fd0c3; --read: #379488; --written: #dba244; --fresh: #8a8fa0; --cost: #6f92d1;
    --compaction: #bc9bf5; --prune: #f5927e; --good: #77cf92; --warn: #e8b85f; --bad: #f88d95;
  }
}
* { box-sizing: border-box; margin: 0; }
body { background: var(--page); color: var(--ink); font: 15px/1.5 Inter, system-ui, sans-serif; overflow-wrap: anywhere; }
main, .top nav { max-width: 1240px; margin: auto; padding: 0 24px; }
main { display: grid; grid-template-columns: minmax(0, 1fr); gap: 14px; padding-block: 20px 48px; }
a { color: var(--link); text-decoration: none; }
:focus-visible { outline: 2px solid var(--link); outline-offset: 2px; }
a:hover, p a { text-decoration: underline; }
h1 { font-size: 24px; letter-spacing: -.02em; }
h2, h3, h4, .lead { font-size: 15px; font-weight: 600; }
h3, h4 { font-size: 13px; }
h3 { display: flex; flex-wrap: wrap; gap: 2px 8px; align-items: baseline; }
h4 { margin-top: 8px; color: var(--compaction); }
ul { padding: 0; list-style: none; }
time { white-space: nowrap; }
.note, figcaption, dt, th { color: var(--soft); font-size: 13px; font-weight: 400; }
.error { max-width: 560px; padding-top: 20vh; }
.banner { padding: 12px 18px; border: 1px solid var(--bad); border-radius: 10px; background: color-mix(in srgb, var(--bad) 7%, var(--card)); }
.cause { color: var(--bad); font-size: 13px; }
main > .cause { margin: -8px 0 6px; }
mark { border-radius: 3px; background: color-mix(in srgb, var(--written) 45%, transparent); color: inherit; }
.stack { display: grid; grid-template-columns: minmax(0, 1fr); gap: 14px; }
.empty { padding: 32px 16px; border: 1px dashed var(--line); border-radius: 10px; color: var(--soft); text-align: center; }

.top { background: var(--card); border-bottom: 1px solid var(--line); }
.top nav, .tabs { display: flex; flex-wrap: wrap; align-items: baseline; gap: 0 22px; }
.top strong { font-size: 18px; letter-spacing: -.03em; }
.top .note, .heading form { margin-left: auto; }
.top a, .tabs a { padding: 11px 0 9px; border-bottom: 2px solid transparent; color: var(--soft); text-decoration: none; }
.top a:hover, .tabs a:hover { color: var(--ink); }
a[aria-current=page] { border-color: var(--link); color: var(--ink); font-weight: 600; }
.tabs { margin-top: -14px; border-bottom: 1px solid var(--line); }
.heading, .range, .pager, .legend, .card > header, .message > header { display: flex; flex-wrap: wrap; align-items: baseline; gap: 4px 14px; }
.card > header, .message > header, .range { justify-content: space-between; }
.card > header { margin-bottom: 8px; }

.card, .figures > div, .message { background: var(--card); border: 1px solid var(--line); border-radius: 10px; padding: 14px 18px; }
.figures { display: grid; grid-template-columns: repeat(4, minmax(0, 1fr)); gap: 14px; }
.figures dd:not(.note) { font-size: 26px; font-weight: 600; line-height: 1.25; letter-spacing: -.02em; }
.split { display: grid; grid-template-columns: minmax(0, 2fr) minmax(0, 1fr); gap: 14px; }
.badge {
  padding: 1px 8px; border-radius: 99px; font-size: 12px; font-weight: 500; white-space: nowrap;
  background: color-mix(in srgb, currentColor 11%, transparent);
}
.badges { display: inline-flex; flex-wrap: wrap; gap: 4px; }
:not(.badges) > .badge + .badge { margin-left: 4px; }
.plain { color: var(--soft); } .good { color: var(--good); } .warn { color: var(--warn); } .bad { color: var(--bad); }
.compaction { color: var(--compaction); } .prune { color: var(--prune); }

table { width: 100%; border-collapse: collapse; font-size: 14px; }
th, td { padding: 7px 16px 7px 0; text-align: left; vertical-align: baseline; }
th { white-space: nowrap; }
td { border-top: 1px solid var(--line); }
tr > :last-child { padding-right: 0; }
.numbers tr > :nth-child(n+3) { overflow-wrap: normal; text-align: right; font-variant-numeric: tabular-nums; }
.waiting th:not(:last-child) { width: 16%; }
.totals th:first-child, .totals th:nth-child(2) { width: 22%; }
.turns th:nth-child(2) { width: 18%; }
.notes th:not(:first-child) { width: 19%; }
.pager { justify-content: center; gap: 4px; font-size: 13px; }
.card > .pager { margin-top: 10px; }
.pager a, .pager .off, button, input {
  padding: 3px 10px; border: 1px solid var(--line); border-radius: 7px; background: var(--card); font: inherit; font-size: 13px;
}
.pager .off { color: var(--soft); opacity: .55; }
.place { padding: 0 6px; }
.range { font-size: 13px; }
form { display: flex; gap: 4px; }
input { width: 150px; color: inherit; }
button { color: var(--link); cursor: pointer; }

.legend { gap: 2px 18px; margin-bottom: 10px; font-size: 13px; }
.legend svg { margin-right: 6px; vertical-align: -1px; }
.chart { padding: 0 8px 0 52px; }
.chart svg { display: block; overflow: visible; }
.chart text { fill: var(--soft); font-size: 12px; }
.chart .title { fill: var(--ink); font-weight: 500; }
.grid, .tick { stroke: var(--line); }
.read { fill: var(--read); } .written { fill: var(--written); } .fresh { fill: var(--fresh); } .cost { fill: var(--cost); }
.estimate { fill: var(--fresh); opacity: .45; }
.hover { fill: var(--sunk); }
.column:not(:hover) .hover { fill: transparent; }
.mark path { fill: currentColor; }
.mark line { stroke: currentColor; stroke-dasharray: 3 3; }
figcaption { text-align: center; }
.shares li { display: grid; grid-template-columns: 84px 1fr 60px; gap: 10px; align-items: center; padding: 4px 0; font-size: 14px; }
.share { width: 100%; }
.shares span:last-child { text-align: right; font-variant-numeric: tabular-nums; }

.pair { display: grid; grid-template-columns: repeat(2, minmax(0, 1fr)); gap: 8px 14px; }
.pair + .pair, .entry + .entry, main > .message + .message { margin-top: -6px; }
.pair .entry + .entry { margin-top: 8px; }
.titles { position: sticky; top: 0; z-index: 1; padding: 6px 0; background: var(--page); }
.replaced .summary { position: sticky; top: 44px; max-height: calc(100vh - 60px); overflow: auto; border-color: var(--compaction); }
.entry { scroll-margin-top: 120px; }
.entry:target .message { outline: 2px solid var(--link); }
.message { display: grid; grid-template-columns: minmax(0, 1fr); gap: 4px; padding: 10px 14px; font-size: 14px; }
.of-user { background: color-mix(in srgb, var(--read) 9%, var(--card)); }
.of-result, .of-aside, .of-prefix, .of-projection, .of-undo, .of-retraction, .of-compaction, .same .seen { background: none; }
.same .seen { border-style: dashed; color: var(--soft); }
.same .seen h3 { font-weight: 400; }
.changed .seen { border-color: var(--prune); }
.absent { padding: 10px 14px; }
.text { white-space: pre-wrap; unicode-bidi: plaintext; text-align: start; }
.code { font: 12.5px/1.5 ui-monospace, SFMono-Regular, Menlo, Consolas, monospace; }
.text.code { max-height: 420px; overflow: auto; padding: 5px 8px; border-radius: 6px; background: var(--sunk); }
.call { display: grid; grid-template-columns: fit-content(35%) minmax(0, 1fr); gap: 8px; align-items: baseline; font-size: 13px; }
summary { color: var(--link); font-size: 13px; cursor: pointer; }
.preview { display: block; color: var(--soft); }
.preview.prose { font-size: 14px; }
[open] > summary .preview { display: none; }
.picture { justify-self: start; }
img { display: block; max-width: min(100%, 320px); height: auto; max-height: 260px; object-fit: scale-down; object-position: left; border-radius: 6px; }

@media (max-width: 960px) {
  .split { grid-template-columns: minmax(0, 1fr); }
  .figures { grid-template-columns: repeat(2, minmax(0, 1fr)); }
  .minor { display: none; }
}
@media (max-width: 420px) {
  .chart g ~ g { display: none; }
}
@media (max-width: 840px) {
  main, .top nav { padding-inline: 12px; }
  .top nav, .tabs { gap: 0 14px; font-size: 14px; }
  .tabs a { padding-block: 6px 4px; }
  .top .note { padding-bottom: 4px; }
  .heading form, .heading input { width: 100%; }
  button { white-space: nowrap; }
  .figures dd:not(.note) { font-size: 20px; }
  .tabs { margin-top: -8px; }
  .card, .figures > div { padding: 12px; }
  .pair { grid-template-columns: minmax(0, 1fr); }
  .titles, .same > :last-child, thead { display: none; }
  .changed > :last-child { margin-left: 20px; }
  .changed .seen h3::before { content: "The model now sees"; }
  .replaced > :last-child { order: -1; }
  .replaced .summary { position: static; max-height: 60vh; }
  table, tbody, tr { display: block; }
  tr { padding: 8px 0; border-top: 1px solid var(--line); }
  td { display: flex; align-items: baseline; gap: 12px; padding: 1px 0; border: 0; }
  td > div { min-width: 0; }
  td:has(> div:empty), .totals td:nth-child(2) { display: none; }
  td:not(:first-child)::before { content: attr(data-label); flex: 0 0 92px; color: var(--soft); text-align: left; }
}
`;
