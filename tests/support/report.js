// Reads the text that `perf report --stdio` and `hearth report` print.

/** Returns { heading, count, titles, rows } for each table. A row is { cells, graph }. */
export function parseReport(text) {
  return text
    .split(/^(?=# Samples: )/m)
    .slice(1)
    .map((table) => {
      const rows = [];
      for (const line of table.split("\n").filter((line) => line.trim() && line[0] !== "#")) {
        if (/^ {0,7}\d+\.\d\d% {2}/.test(line)) {
          rows.push({ cells: line.trim().split(/ {2,}/), graph: [] });
        } else {
          rows.at(-1).graph.push(line.trimEnd());
        }
      }
      return {
        heading: /^# Samples: .*/.exec(table)[0],
        count: Number(/^# Event count \(approx\.\): (\d+)/m.exec(table)[1]),
        titles: /^# +((?:Overhead|Children).*\S)/m.exec(table)[1].split(/ {2,}/),
        rows,
      };
    });
}
