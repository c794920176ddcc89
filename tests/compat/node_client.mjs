// Prints the public names and arguments of the built Node client: node node_client.mjs PACKAGE_FOLDER
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";

const folder = resolve(process.argv[2]);
const manifest = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
const ts = createRequire(`${folder}/`)("typescript");
const entries = Object.entries(manifest.exports).map(([path, { types }]) => [path.slice(1), resolve(folder, types)]);
const program = ts.createProgram(
  entries.map(([, file]) => file),
  { module: ts.ModuleKind.NodeNext, target: ts.ScriptTarget.ES2022, strict: true, types: [] },
);
const checker = program.getTypeChecker();

const isOurs = (declaration) => declaration?.getSourceFile().fileName.startsWith(`${folder}/dist/`);
const isHidden = (declaration) =>
  ts.getCombinedModifierFlags(declaration) & ts.ModifierFlags.NonPublicAccessibilityModifier;

// A type's literals, members and arguments, and theirs down to `depth`. The API's own fields are in the spec's facts.
function describe(at, type, depth) {
  console.log(at);
  for (const part of type.isUnion() ? type.types : [type]) {
    if (part.isStringLiteral()) console.log(`${at} = ${part.value}`);
    if (depth === 0) continue;
    for (const member of part.getProperties()) {
      const declaration = member.declarations?.[0];
      if (!isOurs(declaration) || isHidden(declaration) || member.name.startsWith("#")) continue;
      if (declaration.getSourceFile().fileName.endsWith("/openapi.d.ts")) continue;
      describe(`${at}.${member.name}`, checker.getTypeOfSymbol(member), depth - 1);
    }
    for (const signature of [...part.getCallSignatures(), ...part.getConstructSignatures()]) {
      if (isOurs(signature.declaration) && !isHidden(signature.declaration)) describeCall(at, signature, depth);
    }
  }
}

function describeCall(at, signature, depth) {
  for (const [index, parameter] of signature.parameters.entries()) {
    const declaration = parameter.valueDeclaration;
    const isOptional = declaration.dotDotDotToken || checker.isOptionalParameter(declaration);
    if (!isOptional) console.log(`argument ${index + 1} is required by ${at}`);
    describe(`${at}(${index + 1})`, checker.getTypeOfSymbol(parameter), Math.min(depth, 1));
  }
}

for (const name of Object.keys(manifest.bin)) console.log(`node program ${name}`);
for (const [path, file] of entries) {
  const source = program.getSourceFile(file);
  for (const exported of checker.getExportsOfModule(checker.getSymbolAtLocation(source))) {
    const at = `node ${manifest.name}${path} ${exported.name}`;
    const symbol = exported.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;
    const isValue = symbol.flags & ts.SymbolFlags.Value && !exported.declarations.some(ts.isTypeOnlyExportDeclaration);
    if (isValue) describe(at, checker.getTypeOfSymbol(symbol), 2);
    if (symbol.flags & ts.SymbolFlags.Type) describe(`${at} type`, checker.getDeclaredTypeOfSymbol(symbol), 2);
  }
  // What it adds to other modules, such as a matcher.
  for (const added of source.statements.filter(ts.isModuleDeclaration)) {
    for (const declaration of added.body.statements) {
      const at = `node ${added.name.text} ${declaration.name.text}`;
      describe(at, checker.getTypeAtLocation(declaration), 2);
    }
  }
}
