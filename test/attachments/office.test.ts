import { utils, write } from "@e965/xlsx";
import { strToU8, unzipSync, zipSync } from "fflate";
import { expect, test } from "vitest";
import parse from "../../src/attachments/office-parse.js";
import { openToolbox } from "../tools/open-toolbox.js";
import { serve } from "../tools/serve.js";
import { docx, OOXML, RELATIONSHIP, relationships, wordPart, zip } from "./samples.js";

const run = (text: string) => `<w:r><w:t xml:space="preserve">${text}</w:t></w:r>`;
const paragraph = (text: string) => `<w:p>${run(text)}</w:p>`;

function workbook(bookType, sheet, more = {}) {
  const book = Object.assign(utils.book_new(), more);
  utils.book_append_sheet(book, sheet, "Costs");
  utils.book_append_sheet(book, utils.aoa_to_sheet([["rate"]]), "Rates");
  return write(book, { type: "buffer", bookType, cellStyles: true });
}

test("a Word file gives its footnotes, comments, header and tracked changes, and names its pictures", async () => {
  const change = `<w:del w:author="Owner"><w:r><w:delText>30</w:delText></w:r></w:del><w:ins>${run("60")}</w:ins>`;
  const body = `<w:p>${run("Pay in ")}${change}${run(" 일.")}<w:r><w:footnoteReference w:id="2"/></w:r></w:p>`;
  const { text, note } = await parse(
    docx(body, {
      "word/_rels/document.xml.rels": relationships([["footnotes", "footnotes.xml"]]),
      "word/footnotes.xml": wordPart("footnotes", `<w:footnote w:id="2">${paragraph("Net.")}</w:footnote>`),
      "word/comments.xml": wordPart("comments", `<w:comment w:author="Guest">${paragraph("Too long?")}</w:comment>`),
      "word/header1.xml": wordPart("hdr", paragraph("Draft")),
      "word/media/image1.png": "",
    }),
  );
  expect(text.split("\n\n")).toEqual([
    "Pay in 60 일.[^1]",
    "[^1]: Net.",
    "[Tracked deletions (not included above)]\n- Owner: 30",
    "[Tracked insertions (included above)]\n- 60",
    "[Comments]\n- Guest: Too long?",
    "[Headers and footers]\n- Draft",
  ]);
  expect(note).toContain("pictures are not shown");
});

test.each(["xlsx", "xls", "xlsb", "ods"])(
  "a workbook saved as %s gives dates, shares and every sheet",
  async (type) => {
    const row = [{ t: "n", v: 46_419, z: "m/d/yy" }, { t: "n", v: 0.075, z: "0.0%" }, 0.1 + 0.2, "a|b\nمرحبا"];
    const { text } = await parse(workbook(type, utils.aoa_to_sheet([row])));
    expect(text).toBe(
      "## Sheet: Costs\nrow|A|B|C|D\n1|2027-02-01|7.5%|0.3|a\\|b<br>مرحبا\n\n## Sheet: Rates\nrow|A\n1|rate",
    );
  },
);

test("a workbook gives formulas and unrounded amounts, marks what is hidden, and may count from 1904", async () => {
  const rows = [
    [
      { t: "n", v: 1234.567, z: "#,##0 [$€-407]" },
      { t: "n", v: 501, z: "00000" },
      { t: "n", v: 1.5, z: "yy-m-d h:mm" },
    ],
    [{ t: "n", f: "A1*2" }],
    ...Array.from({ length: 25 }, () => [{ t: "n", v: 2, f: "1+1" }]),
  ];
  const sheet = { ...utils.aoa_to_sheet(rows), "!rows": [{}, { hidden: true }] };
  const Workbook = { WBProps: { date1904: true }, Sheets: [{ Hidden: 0 }, { Hidden: 1 }] };
  const { text } = await parse(workbook("xlsx", sheet, { Workbook }));
  expect(text).toContain("1|1234.567 €|00501|1904-01-02 12:00\n2 (hidden)|{=A1*2}\n3|2 {=1+1}\n");
  expect(text).toContain("27|2\n[5 more formulas are shown only by their values.]\n\n## Sheet: Rates (hidden)");
});

test.each([
  [1_234_567, '0.0,,"M"', "1234567 (shown as 1.2M)"],
  [0, '"Yes";;"No"', "0 (shown as No)"],
  [123, '"INV-"0000', "123 (shown as INV-0123)"],
  [-12.5, '"$"#,##0.00_);[Red]\\("$"#,##0.00\\)', "-12.5 $"],
  [12.5, "0\\ \\k\\g", "12.5 kg"],
  [1.25, "h:mm", "30 h"],
  [15, "d-mmm-yy", "1900-01-15"],
  [-18_140, "d-mmm-yy", "1850-05-01"],
])("%d in the format %s reads as %s", async (v, z, shown) => {
  const { text } = await parse(workbook("xlsx", utils.aoa_to_sheet([[{ t: "n", v, z }]])));
  expect(text.split("\n")[2]).toBe(`1|${shown}`);
});

test.each([0, 2 ** 20])("cells are read however they are written, in a sheet with %i bytes more", async (padding) => {
  const rows = `<row r="2" hidden="1"><c t="inlineStr" s="0" r="B2"><is><r><t>a&#128512;</t></r><r><t>b</t></r></is></c></row>
    ${" ".repeat(padding)}<row><c cm="1"><f t="array" ref="A3">1&lt;2</f><v>5</v></c><c/><c><v>6</v></c></row>`;
  const sheet = strToU8(`<worksheet><sheetData>${rows}</sheetData></worksheet>`);
  const parts = { ...unzipSync(workbook("xlsx", {})), "xl/worksheets/sheet1.xml": sheet };
  const { text } = await parse(Buffer.from(zipSync(parts)));
  expect(text).toContain("row|A|B|C\n2 (hidden)||a😀b\n3|5 {=1<2}||6\n");
});

const openDocument = (kind: string, body: string, styles = "", more = {}) => {
  const spaces = ["office", "style", "table", "text", "presentation", "draw"].map(
    (name) => `xmlns:${name}="urn:oasis:names:tc:opendocument:xmlns:${name.replace("draw", "drawing")}:1.0"`,
  );
  return zip({
    mimetype: `application/vnd.oasis.opendocument.${kind}`,
    "content.xml": `<office:document-content ${spaces.join(" ")}><office:automatic-styles>${styles}</office:automatic-styles>
      <office:body><office:${kind}>${body}</office:${kind}></office:body></office:document-content>`,
    ...more,
  });
};

test("an OpenDocument sheet gives its values, formulas, repeats, merges and comments, and marks what is hidden", async () => {
  const cell = (attributes: string, text: string, more = "") =>
    `<table:table-cell ${attributes}>${more}<text:p>${text}</text:p></table:table-cell>`;
  const body = `<table:table table:name="R&amp;D" table:style-name="t">
    <table:table-column/><table:table-column table:visibility="collapse"/>
    <table:table-row table:number-rows-repeated="9"><table:table-cell table:number-columns-repeated="999"/></table:table-row>
    <table:table-row table:number-rows-repeated="2" table:visibility="collapse">
      ${cell('office:value-type="date" office:date-value="1850-05-01" table:number-columns-repeated="2"', "1.5.50")}
    </table:table-row><table:table-row>
      ${cell('table:number-columns-spanned="2"', 'a<text:s text:c="2"/>b', "<office:annotation><dc:creator>Owner</dc:creator><text:p>Why?</text:p></office:annotation>")}
      <table:covered-table-cell/>
      ${cell(`table:formula='of:=IF([.A1:.B2]>0;"[.]")' office:value-type="currency" office:currency="EUR" office:value="1.234"`, "1,23 €")}
      ${cell('office:value-type="float" office:value="1"', "Yes")}
      ${cell('office:value-type="time" office:time-value="PT36H05M00S"', "12:05")}
    </table:table-row></table:table>`;
  const hidden = '<style:style style:name="t"><style:table-properties table:display="false"/></style:style>';
  expect((await parse(openDocument("spreadsheet", body, hidden))).text.split("\n")).toEqual([
    "## Sheet: R&D (hidden)",
    "row|A|B (hidden)|C|D|E",
    "10 (hidden)|1850-05-01|1850-05-01",
    "11 (hidden)|1850-05-01|1850-05-01",
    '12|a  b [Comment: Why?]||1.234 EUR {=IF(A1:B2>0;"[.]")}|1 (shown as Yes)|36:05',
    "[Merged: A12:B12]",
  ]);
});

test("OpenDocument slides are numbered, empty and hidden ones too", async () => {
  const page = "<draw:page><draw:frame><draw:text-box><text:p>Costs</text:p></draw:text-box></draw:frame></draw:page>";
  const hidden =
    '<style:style style:name="a"><style:drawing-page-properties presentation:visibility="hidden"/></style:style>';
  const { text } = await parse(openDocument("presentation", `<draw:page draw:style-name="a"/>${page}`, hidden));
  expect(text).toBe("## Slide 1 (hidden):\n\n## Slide 2:\n\nCosts");
});

test.each([true, false])("a large sheet reads as a small one does (shared strings: %s)", async (bookSST) => {
  const head = [
    ["R&D <1>\r\n서울", { t: "n", v: 46_419, z: "m/d/yy" }, true, { t: "e", v: 7, f: "1/0" }],
    [null, { t: "n", f: 'IF(A1<>"",1,2)' }, { t: "n", v: 2.5, z: "0%", l: { Target: "https://example.org/" } }],
  ];
  async function textOf(rows: unknown[][]) {
    const book = utils.book_new();
    utils.book_append_sheet(book, utils.aoa_to_sheet(rows), "Costs");
    return (await parse(write(book, { type: "buffer", bookSST }))).text;
  }
  const filler = Array.from({ length: 1000 }, () =>
    Array.from({ length: 4 }, () => ({ t: "n", v: 1, f: `1${"+0".repeat(150)}` })),
  );
  const [small, large] = [await textOf(head), await textOf([...head, ...filler])];
  expect(large.slice(0, small.length)).toBe(small);
  expect(large).toContain("\n1002|1|1|1|1\n");
});

const SLIDE_SPACES = `xmlns:r="${RELATIONSHIP}" xmlns:p="${OOXML}/presentationml/2006/main" xmlns:a="${OOXML}/drawingml/2006/main"`;
const BODY_ROLE = '<p:nvSpPr><p:nvPr><p:ph type="body"/></p:nvPr></p:nvSpPr>';
const slide = (text: string, tag = "sld", more = "") =>
  `<p:${tag} ${SLIDE_SPACES} ${more}><p:cSld><p:spTree><p:sp>${BODY_ROLE}<p:txBody><a:p><a:r><a:t>${text}</a:t></a:r></a:p></p:txBody></p:sp></p:spTree></p:cSld></p:${tag}>`;

/** Slides a, b and c are the links 0, 1 and 2. */
const pptx = (order: number[], parts: Record<string, string> = {}) =>
  zip({
    "_rels/.rels": relationships([["officeDocument", "ppt/presentation.xml"]]),
    "ppt/presentation.xml": `<p:presentation ${SLIDE_SPACES}><p:sldIdLst>${order.map((link) => `<p:sldId r:id="r${link}"/>`).join("")}</p:sldIdLst></p:presentation>`,
    "ppt/_rels/presentation.xml.rels": relationships([..."abc"].map((name) => ["slide", `slides/${name}.xml`])),
    ...parts,
  });

test("slides are numbered in the order of the show, with their speaker notes", async () => {
  const { text, note } = await parse(
    pptx([1, 0], {
      "ppt/slides/a.xml": slide("Spare", "sld", 'show="0"'),
      "ppt/slides/b.xml": slide("Costs"),
      "ppt/slides/_rels/b.xml.rels": relationships([["notesSlide", "../notes.xml"]]),
      "ppt/notes.xml": slide("Pause here", "notes"),
    }),
  );
  expect(text).toMatch(/^Slide 1:\W+Costs\s+> Pause here\s+Slide 2 \(hidden\):\W+Spare$/);
  expect(note).toContain("speaker notes");
});

test("a slide that is cut short or missing is marked, and the others are read", async () => {
  const raised = slide('10</a:t></a:r><a:r><a:rPr baseline="30000"/><a:t>-3');
  const { text } = await parse(
    pptx([0, 1, 2], { "ppt/slides/a.xml": raised.slice(0, -40), "ppt/slides/c.xml": raised }),
  );
  expect(text).toMatch(/^Slide 1 \(damaged, not read\):\s+Slide 2 \(damaged, not read\):\s+Slide 3:\W+10⁻³$/);
});

test("a chart's dates read as dates, and a chart that is left out is mentioned", async () => {
  const space = `xmlns:c="${OOXML}/drawingml/2006/chart"`;
  const numbers = (tag: string, format: string, value: number) =>
    `<c:${tag}><c:numRef><c:numCache><c:formatCode>${format}</c:formatCode><c:pt idx="0"><c:v>${value}</c:v></c:pt></c:numCache></c:numRef></c:${tag}>`;
  const frame = `<p:graphicFrame><a:graphic><a:graphicData uri="${OOXML}/drawingml/2006/chart"><c:chart ${space} r:id="r0"/></a:graphicData></a:graphic></p:graphicFrame>`;
  const chart = (kind: string, series: string) =>
    pptx([0], {
      "ppt/slides/a.xml": slide("Sales").replace("</p:spTree>", `${frame}$&`),
      "ppt/slides/_rels/a.xml.rels": relationships([["chart", "../charts/chart1.xml"]]),
      "ppt/charts/chart1.xml": `<c:chartSpace ${space}><c:chart><c:plotArea><c:${kind}><c:ser>${series}</c:ser></c:${kind}></c:plotArea></c:chart></c:chartSpace>`,
    });
  expect(await parse(chart("lineChart", numbers("cat", "m/d/yy", 46_419) + numbers("val", "0", 7)))).toEqual({
    text: expect.stringContaining("| 2027-02-01 | 7 |"),
  });
  expect((await parse(chart("scatterChart", numbers("yVal", "0", 7)))).note).toContain("charts are not shown");
});

const field = (box: string) =>
  `<w:fldChar w:fldCharType="begin"><w:ffData><w:checkBox>${box}</w:checkBox></w:ffData></w:fldChar></w:r>
  <w:r><w:instrText>FORMCHECKBOX</w:instrText></w:r><w:r><w:fldChar w:fldCharType="end"/>`;
const script = (place: string, text: string) =>
  `<w:rPr><w:vertAlign w:val="${place}script"/></w:rPr><w:t>${text}</w:t>`;

test.each([
  ["10²", script("super", "2")],
  ["10₂", script("sub", "2")],
  ["10^(n+1)", script("super", "n+1")],
  ["10th", script("super", "th")],
  ["10-12", "<w:noBreakHyphen/><w:t>12</w:t>"],
  ["10μg", '<w:sym w:font="Symbol" w:char="F06D"/><w:t>g</w:t>'],
  ["10☑", '<w:sym w:font="Wingdings" w:char="F0FE"/>'],
  ["10(symbol)", '<w:sym w:font="Webdings" w:char="F021"/>'],
  ["10☒", field('<w:default w:val="0"/><w:checked/>')],
  ["10☐", field('<w:default w:val="1"/><w:checked w:val="0"/>')],
])("a Word file keeps all of %s", async (shown, content) => {
  expect((await parse(docx(`<w:p>${run("10")}<w:r>${content}</w:r></w:p>`))).text).toBe(shown);
});

test.each(["text", "presentation"])("an OpenDocument %s gives exponents, and a chart's data once", async (kind) => {
  const frames = `<draw:frame><draw:text-box><text:p>10<text:span text:style-name="up">2</text:span></text:p></draw:text-box></draw:frame>
    <draw:frame><draw:object xlink:href="./Object 1"/></draw:frame>`;
  const style = '<style:style style:name="up"><style:text-properties style:text-position="33% 58%"/></style:style>';
  const chart = `<office:chart><chart:title><text:p>Sales</text:p></chart:title><table:table table:name="local">
    <table:table-row><table:table-cell><text:p>77</text:p></table:table-cell></table:table-row></table:table></office:chart>`;
  const body = kind === "text" ? `<text:p>${frames}</text:p>` : `<draw:page>${frames}</draw:page>`;
  const { text } = await parse(openDocument(kind, body, style, { "Object 1/content.xml": chart }));
  expect(text.match(/10²|Sales|77/g)).toEqual(["10²", "Sales", "77"]);
});

test("a workbook gives its text boxes, mentions its charts, and marks a sheet that is cut short", async () => {
  const box = (text: string) => `<xdr:txBody><a:p><a:r><a:t>${text}</a:t></a:r></a:p></xdr:txBody>`;
  const parts = {
    ...unzipSync(workbook("xlsx", {})),
    "xl/worksheets/sheet1.xml": strToU8('<worksheet><sheetData><row r="1"><c r="A1"><v>1</v></c></row>'),
    "xl/drawings/drawing1.xml": strToU8(
      `${box("Without VAT")}<mc:Fallback>${box("Needs a newer Excel")}</mc:Fallback>`,
    ),
    "xl/charts/chart1.xml": strToU8(""),
  };
  expect(await parse(Buffer.from(zipSync(parts)))).toEqual({
    text: expect.stringMatching(/^## Sheet: Costs\n\[It is damaged.*1\|rate\n\n\[Text boxes\]\n- Without VAT$/s),
    note: "Its charts are not shown.",
  });
  const shapes = "<table:shapes><draw:frame><text:p>Without VAT</text:p></draw:frame></table:shapes>";
  const { text } = await parse(openDocument("spreadsheet", `<table:table table:name="A">${shapes}</table:table>`));
  expect(text).toBe("## Sheet: A\n[Its cells are empty.]\n[Text boxes]\nWithout VAT");
});

const epub = (second: string, more = {}) =>
  zip({
    mimetype: "application/epub+zip",
    "META-INF/container.xml": '<container><rootfiles><rootfile full-path="book.opf"/></rootfiles></container>',
    "book.opf": `<package xmlns="http://www.idpf.org/2007/opf"><manifest>
      ${[1, 2].map((id) => `<item id="c${id}" href="${id}.xhtml" media-type="application/xhtml+xml"/>`).join("")}
      </manifest><spine><itemref idref="c1"/><itemref idref="c2"/></spine></package>`,
    "1.xhtml": '<html xmlns="http://www.w3.org/1999/xhtml"><body><p>10<sup>2</sup></p></body></html>',
    "2.xhtml": second,
    ...more,
  });
const encrypted = (part: string) => ({ "META-INF/encryption.xml": `<CipherReference URI="${part}"/>` });

test("an e-book with a locked font is read, and its damaged chapter is marked", async () => {
  const { text } = await parse(epub("<html><body><p>Cut", encrypted("font.otf")));
  expect(text).toBe("10²\n\n(A chapter is damaged, and was not read.)");
});

test("an RTF file that has lost its end says so", async () => {
  const rtf = Buffer.from("{\\rtf1\\ansi Pay 60 by May}\r\n");
  expect((await parse(rtf)).note).not.toContain("cut short");
  expect(await parse(rtf.subarray(0, 18))).toMatchObject({
    text: "Pay 60",
    note: expect.stringContaining("cut short"),
  });
});

const OLD_CONTAINER = Buffer.from("d0cf11e0a1b11ae1", "hex");

test.each([
  ["damaged, or cut short", docx(paragraph("whole")).subarray(0, 200)],
  ["locked with a password", Buffer.concat([OLD_CONTAINER, Buffer.from("EncryptedPackage", "utf16le")])],
  [
    "locked with a password",
    openDocument("spreadsheet", "", "", { "META-INF/manifest.xml": "<manifest:encryption-data/>" }),
  ],
  ["ZIP archive, or a document in a format that is not known", zip({ "a.txt": "a" })],
  ["copy-protected", epub("", encrypted("2.xhtml"))],
  ["holds no text", pptx([])],
  ["holds no text. Send its pictures", docx("<w:p/>", { "word/media/image1.png": "" })],
])("a file that cannot be read gets the cause: %s", async (cause, bytes) => {
  await expect(parse(bytes)).rejects.toThrow(cause);
});

test("a document gives the same text by read and by a link of the wrong type, and text does not replace it", async () => {
  const { put, text } = openToolbox({ web: { fetch: { allowPrivate: ["127.0.0.1/32"] } } });
  const bytes = docx(paragraph("שלום, 世界"));
  const { url } = await serve((_, response) => response.writeHead(200, { "content-type": "text/html" }).end(bytes));
  put("a.docx", bytes);
  expect(await text("web_fetch", { url })).toBe("שלום, 世界");
  await expect(text("write", { path: "a.docx", content: "new" })).rejects.toThrow("would destroy it");
  await expect(text("edit", { path: "a.docx", old: "世界", new: "x" })).rejects.toThrow("would damage it");
  expect(await text("read", { path: "a.docx" })).toBe("שלום, 世界");
});
