// Gives the fff library a JSON-RPC front. Usage: node fff.mjs PEERS ROOT.
// Each result carries the time of the library call alone, so fff is not charged for this front.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const [peers, basePath] = process.argv.slice(2);
const { FileFinder } = createRequire(`${peers}/`)("@ff-labs/fff-node");

function unwrap(result) {
  if (!result.ok) throw new Error(result.error);
  return result.value;
}

const finder = unwrap(FileFinder.create({ basePath }));
unwrap(await finder.waitForIndexReady(300_000));

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  let result = {};
  if (method === "tools/call") {
    const { query, ...options } = params.arguments;
    const start = performance.now();
    const { items } = unwrap(finder[params.name](query, options));
    const seconds = (performance.now() - start) / 1000;
    const lines = items.map((item) =>
      item.lineNumber ? `${item.relativePath}:${item.lineNumber}:${item.lineContent}` : item.relativePath,
    );
    result = { seconds, content: [{ type: "text", text: lines.join("\n") }] };
  }
  console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
}
finder.destroy();
