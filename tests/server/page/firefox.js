// The page's main path in Firefox, for test_loop.py. Playwright drives only a Firefox of its own making.
//
//   node firefox.js FIREFOX ADDRESS FOLDER

import assert from "node:assert/strict";
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import puppeteer from "puppeteer-core";

const [executablePath, address, folder] = process.argv.slice(2);
const names = globSync("*/*.png", { cwd: folder }).sort();
const defaultViewport = { width: 360, height: 740 };
await using browser = await puppeteer.launch({ browser: "firefox", executablePath, defaultViewport });
const page = await browser.newPage();
const faults = [];
page.on("pageerror", (error) => faults.push(error));
page.setDefaultTimeout(60_000);

const shows = (selector, text) =>
  page
    .waitForFunction((where, what) => document.querySelector(where).textContent.includes(what), {}, selector, text)
    .catch(async () => assert.equal(await page.$eval(selector, (shown) => shown.textContent), text));

async function press(selector) {
  await page.waitForSelector(selector, { visible: true });
  await page.focus(selector);
  await page.keyboard.press("Enter");
}

await page.goto(address);
await shows("#tasks", "shapes");
await (await page.$("#files")).uploadFile(...names.map((name) => join(folder, name)));
await shows("#summary", `${names.length} unknown.`);
await press("#discover");
await shows("#discovered", "2 groups");
await page.keyboard.type("views / first");
await page.keyboard.press("Enter");
await shows("#correct", "Teach 12 fixes");
await page.keyboard.type("views / second");
await page.keyboard.press("Enter");
await shows("#correct", "Teach 24 fixes");
await page.reload();
await press("#correct");
await press("#agree");
await shows("#summary", `${names.length} answered.`);

// Firefox cannot be told to choose a folder, so its files are given under their paths.
const files = names.map((name) => [`again/${name}`, readFileSync(join(folder, name), "base64")]);
await page.$eval(
  "#folder",
  (input, files) => {
    const held = new DataTransfer();
    for (const [name, content] of files) held.items.add(new File([Uint8Array.fromBase64(content)], name));
    input.files = held.files;
    input.dispatchEvent(new Event("change"));
  },
  files,
);
await shows("#preview", "24 pictures in 2 classes");
await press("#learn");
await shows("#outcome", "Learned “again”");

assert.deepEqual([faults, await page.evaluate(() => document.documentElement.scrollWidth <= 360)], [[], true]);
