// A chart in a Word or PowerPoint file is converted to a table of its data.
import { dateText } from "../sheets/values.js";

export const CHARTS = /^\w+\/charts\/chart[^/]*\.xml$/;

const DATE_FORMAT = /<c:formatCode>[^<]*(yy|mmm|[dm][/.-][dm])/i;

/** The dates along an axis are stored as numbers of days. */
export function withDates(chart: string): string {
  const isMac = /<c:date1904 val="(1|true)"/.test(chart);
  return chart.replace(/<c:cat>.*?<\/c:cat>/gs, (axis) =>
    DATE_FORMAT.test(axis) ? axis.replace(/(?<=<c:v>)[\d.]+(?=<)/g, (days) => dateText(Number(days), isMac)) : axis,
  );
}
