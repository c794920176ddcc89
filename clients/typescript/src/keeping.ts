// Putting a bundle into a folder. No file is ever replaced: it may have a label, or an earlier report may name it.
import { createHash, randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { link, mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";

import type { Bundle } from "./types.js";

/** Gives the file that has this test's run. */
export async function keep(name: string, bundle: Bundle): Promise<string | undefined> {
  const chosen = process.env.STUNTBOX_KEEP;
  const folder = resolve(chosen || ".stuntbox");
  const text = JSON.stringify(bundle, null, 1);
  const words = name.replace(/\W+/g, "-").replace(/^-|-$/g, "").slice(0, 100);
  const digest = createHash("sha256").update(name).update(text).digest("hex").slice(0, 8);
  try {
    await mkdir(folder, { recursive: true });
    if (!chosen && !existsSync(join(folder, ".gitignore"))) await writeFile(join(folder, ".gitignore"), "*\n");
    return await writeBeside(join(folder, `${words}-${digest}.json`), text);
  } catch (error) {
    console.warn(`stuntbox could not keep the run: ${String(error)}`);
    return undefined;
  }
}

/**
 * Takes `NAME.2.json` and so on where `wanted` holds anything else. A reader, a crash or a full disk meets all of the
 * file or none.
 */
async function writeBeside(wanted: string, text: string): Promise<string> {
  const draft = join(dirname(wanted), `.${randomUUID()}`);
  try {
    await writeFile(draft, text);
    for (let number = 1; ; number++) {
      const file = number === 1 ? wanted : wanted.replace(/json$/, `${number}.json`);
      if ((await giveName(draft, file)) || (await readFile(file, "utf8").catch(() => "")) === text) return file;
    }
  } finally {
    await rm(draft, { force: true });
  }
}

const isTaken = (error: unknown): boolean => (error as NodeJS.ErrnoException).code === "EEXIST";

/** False if anything has that name, however lately. */
async function giveName(draft: string, file: string): Promise<boolean> {
  try {
    await link(draft, file).catch(async (error: unknown) => {
      if (isTaken(error)) throw error;
      // Some file systems have no links.
      await writeFile(file, "", { flag: "wx" });
      await rename(draft, file);
    });
    return true;
  } catch (error) {
    if (isTaken(error)) return false;
    throw error;
  }
}
