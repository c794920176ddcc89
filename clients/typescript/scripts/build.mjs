// Builds dist/. The API's types are generated from openapi/openapi.json each time, so they cannot drift.
// With --with-program, dist/ also gets the stuntbox program: STUNTBOX_BIN, or else a release build.
// STUNTBOX_PROGRAMS names a folder of programs for several platforms instead, as linux-x64/stuntbox and so on.
import { execFileSync, execSync } from "node:child_process";
import { chmodSync, copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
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
// A test may start an agent in either language, so both packages have the hooks of both.
const hooks = "../python/src/stuntbox/_hooks";
mkdirSync("dist/hooks");
for (const name of readdirSync(hooks).filter((name) => /\.(py|cjs)$/.test(name)))
  copyFileSync(`${hooks}/${name}`, `dist/hooks/${name}`);

function releaseBuild() {
  const args = ["build", "--release", "--locked", "--bin", "stuntbox", "--message-format", "json-render-diagnostics"];
  const lines = execFileSync("cargo", args, { stdio: ["ignore", "pipe", 2], encoding: "utf8", maxBuffer: Infinity });
  return lines
    .trim()
    .split("\n")
    .map(JSON.parse)
    .findLast((message) => message.executable).executable;
}

function pack(platform, program) {
  const packed = `dist/${platform}/${basename(program).endsWith(".exe") ? "stuntbox.exe" : "stuntbox"}`;
  mkdirSync(`dist/${platform}`);
  copyFileSync(program, packed);
  // A CI artifact loses its mode.
  chmodSync(packed, 0o755);
}

const programs = process.env.STUNTBOX_PROGRAMS;
if (process.argv.includes("--with-program") && programs) {
  for (const platform of readdirSync(programs))
    pack(platform, resolve(programs, platform, platform.startsWith("win32") ? "stuntbox.exe" : "stuntbox"));
} else if (process.argv.includes("--with-program")) {
  pack(`${process.platform}-${process.arch}`, process.env.STUNTBOX_BIN || releaseBuild());
}
