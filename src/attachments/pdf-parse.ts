// Runs in a subprocess: PDF.js computes without pausing, and a small file can unpack to gigabytes.
import { extractText, getDocumentProxy, getMeta } from "unpdf";

export type PdfFacts = { pages: number; encrypted: boolean; texts: string[] };
type Input = { bytes: Uint8Array; withText: boolean; checkUpToPages: number };

export default async function parse({ bytes, withText, checkUpToPages }: Input): Promise<PdfFacts> {
  let pdf: Awaited<ReturnType<typeof getDocumentProxy>> | undefined;
  try {
    pdf = await getDocumentProxy(new Uint8Array(bytes), { verbosity: 0 });
    const pages = pdf.numPages;
    if (pages === 0) throw new Error("No pages");
    // A PDF that may be sent to a provider unchanged is checked for missing pages.
    if (pages <= checkUpToPages) for (let page = 1; page <= pages; page++) await pdf.getPage(page);
    const { info } = await getMeta(pdf);
    const texts = withText ? (await extractText(pdf)).text : [];
    return { pages, encrypted: Boolean(info.EncryptFilterName), texts };
  } catch (error) {
    const isLocked = error instanceof Error && error.name === "PasswordException";
    throw new Error(isLocked ? "The PDF is locked with a password." : "The PDF is damaged.");
  } finally {
    await pdf?.loadingTask.destroy();
  }
}
