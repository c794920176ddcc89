// Builds dist/. The API's types are generated from openapi/openapi.json each time, so they cannot drift.
// With --with-program, dist/ also gets the stuntbox program: STUNTBOX_BIN, or else a release build.
import { execFileSync, execSync } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, resolve } from "node:path";

process.chdir(resolve(import.meta.dirname, ".."));
// Standard output is left to npm, which prints the tarball's name there.
const stdio = ["ignore", 2, 2];
if (!existsSync("node_modules/openapi-typescript")) execSync("npm ci --include=dev", { stdio });

const { default: generate, astToString } = await import("openapi-typescript");
const spec = JSON.parse(readFileSync("../../openapi/openapi.json", "utf8"));
const schemas = { ...spec, paths: {}, components: { schemas: spec.components.schemas } };
const types = await generate(schemas, { defaultNonNullable: false, emptyObjectsUnknown: true });
writeFileSync("src/openapi.ts", `// Generated from openapi/openapi.json.\n${astToString(types)}`);

rmSync("dist", { recursive: true, force: true });
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc"], { stdio });
for (const name of ["LICENSE-APACHE", "LICENSE-MIT"]) copyFileSync(`../../${name}`, `dist/${name}`);

function releaseBuild() {
  const args = ["build", "--release", "--locked", "--bin", "stuntbox", "--message-format", "json-render-diagnostics"];
  const lines = execFileSync("cargo", args, { stdio: ["ignore", "pipe", 2], encoding: "utf8", maxBuffer: Infinity });
  return lines
    .trim()
    .split("\n")
    .map(JSON.parse)
    .findLast((message) => message.executable).executable;
}

if (process.argv.includes("--with-program")) {
  const program = process.env.STUNTBOX_BIN || releaseBuild();
  const folder = `dist/${process.platform}-${process.arch}`;
  mkdirSync(folder);
  copyFileSync(program, `${folder}/${basename(program).endsWith(".exe") ? "stuntbox.exe" : "stuntbox"}`);
}
