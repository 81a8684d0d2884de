// Runs in a thread: PDF.js computes without pausing, patches globals and cannot be unloaded.
import { extractText, getDocumentProxy, getMeta } from "unpdf";

export type PdfFacts = { pages: number; encrypted: boolean; text: string };
export type PdfOutcome = PdfFacts | { failure: "locked" | "damaged" };
type Input = { bytes: Uint8Array; withText: boolean; checkUpToPages: number };

export default async function parse({ bytes, withText, checkUpToPages }: Input): Promise<PdfOutcome> {
  let pdf: Awaited<ReturnType<typeof getDocumentProxy>> | undefined;
  try {
    pdf = await getDocumentProxy(bytes, { verbosity: 0 });
    const pages = pdf.numPages;
    if (pages === 0) return { failure: "damaged" };
    // One that may go to a provider as it is must have all its pages.
    if (pages <= checkUpToPages) for (let page = 1; page <= pages; page++) await pdf.getPage(page);
    const { info } = await getMeta(pdf);
    const text = withText ? (await extractText(pdf)).text.join("\n\n").trim() : "";
    return { pages, encrypted: Boolean(info.EncryptFilterName), text };
  } catch (error) {
    return { failure: (error as Error).name === "PasswordException" ? "locked" : "damaged" };
  } finally {
    await pdf?.loadingTask.destroy();
  }
}
