// Runs a program for wasm32-unknown-unknown: node run.mjs FILE [FUNCTION...]
// It must return 0 or, if functions are named, panic with all of them on the stack.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

const [file, ...functions] = process.argv.slice(2);
const { instance } = await WebAssembly.instantiate(readFileSync(file));
const main = () => instance.exports.main(0, 0);

Error.stackTraceLimit = Infinity;
if (functions.length === 0) {
  assert.equal(main(), 0);
} else {
  assert.throws(main, (trap) => functions.every((name) => trap.stack.includes(name)));
}
