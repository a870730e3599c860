// Runs each test that a module exports, in an instance of its own: node run.mjs MODULE
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

const module = new WebAssembly.Module(readFileSync(process.argv[2]));
const names = WebAssembly.Module.exports(module).map((it) => it.name);
const tests = names.filter((it) => it.startsWith("test_"));
assert.notEqual(tests.length, 0);

function call(name) {
  let message;
  const panicked = (text, len) => {
    message = Buffer.from(exports.memory.buffer, text, len).toString();
  };
  const { exports } = new WebAssembly.Instance(module, { runner: { panicked } });
  try {
    exports[name]();
  } catch (cause) {
    throw new Error(message ?? "it trapped with no panic", { cause });
  }
}

for (const name of tests) {
  test(name, () => call(name));
}
test("a kernel's panic reaches the hook, and traps", () => {
  assert.throws(() => call("panic_in_a_kernel"), /lib\.rs:\d+:\d+:\nitem 3 fails/);
});
