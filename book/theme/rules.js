// Teaches highlight.js the rule language. mdBook has run it already by now, so `rules` blocks are done again.
hljs.registerLanguage("rules", (hljs) => {
  const keywords = {
    keyword:
      "add after all and any append as at before by case copy cut declare descending dialect do earliest edit else " +
      "end enum erase error fn for from greatest if in include inlined insert into is let match merge move needs new " +
      "not of once option or order pop push rel remark remove repeat replace replacing rule set some speculate stack " +
      "stage start then to use uses walking warning when wins with yield yields " +
      "callees commuted lattice pipeline widen",
    literal: "true false none",
    built_in: "function module",
  };
  const number = { className: "number", begin: /\b(0x[0-9a-fA-F]+|\d+)\b/ };
  const type = { className: "type", begin: /\b[A-Z]\w*/ };
  // Keywords are not reserved, so `store.order` is a field. `1 .. n` is no field.
  const field = { begin: /\.[a-z_]\w*/ };
  const interpolation = { className: "subst", begin: /\{/, end: /\}/, keywords };
  const string = { className: "string", begin: /"/, end: /"/, contains: [hljs.BACKSLASH_ESCAPE, interpolation] };
  const computedHole = { className: "variable", begin: /\?\{/, end: /\}(\.\.\.)?/, keywords };
  const namedHole = { className: "variable", begin: /\?[A-Za-z_]\w*(\.\.\.)?/ };
  const code = { className: "string", begin: /`/, end: /`/, contains: [computedHole, namedHole] };
  const expression = [string, code, field, number, type];
  interpolation.contains = expression;
  computedHole.contains = expression;

  const definition = {
    begin: /\b(edit|fn|rel|rule|stage) (?=[a-z_])/,
    end: /[^\w]/,
    returnEnd: true,
    keywords,
    contains: [{ className: "title", begin: /\w+/ }],
  };
  return { name: "rules", keywords, contains: [hljs.COMMENT("//", "$"), definition, ...expression] };
});

for (const block of document.querySelectorAll("code.language-rules")) {
  block.innerHTML = hljs.highlight("rules", block.textContent).value;
  block.classList.add("hljs");
}
