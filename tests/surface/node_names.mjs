// Prints the public declarations of the built Node client: node node_names.mjs PACKAGE_FOLDER
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";

const folder = resolve(process.argv[2]);
const manifest = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
const ts = createRequire(`${folder}/`)("typescript");
const entries = Object.entries(manifest.exports).map(([path, { types }]) => [path.slice(1), resolve(folder, types)]);
const files = entries.map(([, file]) => file);
const program = ts.createProgram(files, { module: ts.ModuleKind.NodeNext, types: [] });
const checker = program.getTypeChecker();
const printer = ts.createPrinter({ removeComments: true });
const printed = new Set();

const resolved = (symbol) => (symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol);
// The API's own types are in openapi/.
const isOurs = ({ fileName }) => fileName.startsWith(`${folder}/dist/`) && !fileName.endsWith("/openapi.d.ts");

/** Prints it, and then the types of ours that it names. */
function print(declaration) {
  const source = declaration.getSourceFile();
  if (printed.has(declaration) || !isOurs(source) || ts.isTypeParameterDeclaration(declaration)) return;
  printed.add(declaration);
  console.log(printer.printNode(ts.EmitHint.Unspecified, declaration, source).replace(/^export (declare )?/, ""));
  printNamedTypes(declaration);
}

function printNamedTypes(node) {
  if (ts.isTypeReferenceNode(node)) resolved(checker.getSymbolAtLocation(node.typeName)).declarations?.forEach(print);
  ts.forEachChild(node, printNamedTypes);
}

console.log(`// Programs: ${Object.keys(manifest.bin).join(", ")}`);
for (const [path, file] of entries) {
  const source = program.getSourceFile(file);
  const exported = checker.getExportsOfModule(checker.getSymbolAtLocation(source));
  exported.sort((a, b) => (a.name < b.name ? -1 : 1));
  console.log(`\n// ${manifest.name}${path} exports:\n${exported.map(({ name }) => `//   ${name}`).join("\n")}`);
  for (const symbol of exported) resolved(symbol).declarations?.forEach(print);
  // What it adds to other modules, such as a matcher.
  source.statements.filter(ts.isModuleDeclaration).forEach(print);
}
