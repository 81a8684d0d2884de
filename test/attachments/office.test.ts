import { utils, write } from "@e965/xlsx";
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

test("slides are numbered in the order of the show, with their speaker notes", async () => {
  const spaces = `xmlns:r="${RELATIONSHIP}" xmlns:p="${OOXML}/presentationml/2006/main" xmlns:a="${OOXML}/drawingml/2006/main"`;
  const role = '<p:nvSpPr><p:nvPr><p:ph type="body"/></p:nvPr></p:nvSpPr>';
  const page = (tag: string, text: string, more = "") =>
    `<p:${tag} ${spaces} ${more}><p:cSld><p:spTree><p:sp>${role}<p:txBody><a:p><a:r><a:t>${text}</a:t></a:r></a:p></p:txBody></p:sp></p:spTree></p:cSld></p:${tag}>`;
  const { text, note } = await parse(
    zip({
      "_rels/.rels": relationships([["officeDocument", "ppt/presentation.xml"]]),
      "ppt/presentation.xml": `<p:presentation ${spaces}><p:sldIdLst><p:sldId r:id="r1"/><p:sldId r:id="r0"/></p:sldIdLst></p:presentation>`,
      "ppt/_rels/presentation.xml.rels": relationships([
        ["slide", "slides/a.xml"],
        ["slide", "slides/b.xml"],
      ]),
      "ppt/slides/a.xml": page("sld", "Spare", 'show="0"'),
      "ppt/slides/b.xml": page("sld", "Costs"),
      "ppt/slides/_rels/b.xml.rels": relationships([["notesSlide", "../notes.xml"]]),
      "ppt/notes.xml": page("notes", "Pause here"),
    }),
  );
  expect(text).toMatch(/^Slide 1:\W+Costs\s+> Pause here\s+Slide 2 \(hidden\):\W+Spare$/);
  expect(note).toContain("speaker notes");
});

const OLD_CONTAINER = Buffer.from("d0cf11e0a1b11ae1", "hex");

test.each([
  ["damaged, or cut short", docx(paragraph("whole")).subarray(0, 200)],
  ["locked with a password", Buffer.concat([OLD_CONTAINER, Buffer.from("EncryptedPackage", "utf16le")])],
  ["ZIP archive, or a document in a format that is not known", zip({ "a.txt": "a" })],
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
