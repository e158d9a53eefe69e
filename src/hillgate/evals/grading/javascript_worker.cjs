// Calls JavaScript functions for hillgate, with the requests and replies of function_worker.py.
"use strict";
const { createInterface } = require("node:readline");
const { pathToFileURL } = require("node:url");

// The code may log as it likes: only replies go to stdout.
const reply = process.stdout.write.bind(process.stdout);
process.stdout.write = process.stderr.write.bind(process.stderr);

// An expression, or one line of declarations that ends in one, or else a function's body.
function inline(source) {
  const code = source.trim().replace(/;+$/, "");
  const compile = (body) => new Function("output", "context", body);
  try {
    return compile(`return (${code}\n)`);
  } catch {
    const body = compile(code);
    const endsInValue = /^(const|let|var)\s.*$/.test(code) && !/;\s*return\b/.test(code);
    return endsInValue ? compile(`return eval(${JSON.stringify(code)})`) : body;
  }
}

async function exported(file, name) {
  const module = await import(pathToFileURL(file));
  const key = name || "default";
  const given = [module[key], module.default?.[key]];
  // A file of tests may export the list itself.
  const list = given.find(Array.isArray);
  const found = given.find((one) => typeof one === "function") ?? (list && (() => list));
  if (!found) throw new TypeError(`it exports no function ${name || "by default"}`);
  return found;
}

async function answer(request) {
  try {
    const call = request.file ? await exported(request.file, request.function) : inline(request.source);
    const output = request.arguments ? await call(...request.arguments) : null;
    return JSON.stringify({ id: request.id, output: JSON.parse(JSON.stringify(output) ?? "null") });
  } catch (error) {
    return JSON.stringify({ id: request.id, error: String(error) || "an empty error" });
  }
}

createInterface({ input: process.stdin })
  .on("line", async (line) => reply(`${await answer(JSON.parse(line))}\n`))
  // The code may have left a timer or a connection open.
  .on("close", () => process.exit());
