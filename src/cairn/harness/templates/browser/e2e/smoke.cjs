// ./e2e.sh smoke: the first page loads. Copy this file to e2e/ID.cjs for a feature, and do there what a user would:
//
//     await page.goto("/");
//     await page.getByLabel("Item").fill("tea");
//     await page.getByRole("button", { name: "Add" }).click();
//     await page.getByText("1 item in the cart").waitFor();
//
// `page` is a Playwright page in a fresh browser. A check fails if it throws, or the page has an uncaught error.
const assert = require("node:assert/strict");

module.exports = async ({ page }) => {
  const broken = [];
  page.on("response", (response) => {
    const isCode = ["script", "stylesheet"].includes(response.request().resourceType());
    if (isCode && response.status() >= 400) broken.push(response.url());
  });
  const response = await page.goto("/");
  assert.ok(response.ok(), `the first page answered ${response.status()}`);
  assert.ok(broken.length === 0, `the page could not load ${broken.join(", ")}`);
};
