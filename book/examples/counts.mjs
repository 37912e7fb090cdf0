import { readFileSync } from "node:fs";

const { instance } = await WebAssembly.instantiate(readFileSync(process.argv[2]));
console.log("main returns", instance.exports.main());
for (const [name, global] of Object.entries(instance.exports)) {
  if (global instanceof WebAssembly.Global) console.log(name, "=", Number(global.value));
}
