// Runs once before the tests, which use the built product.
export { buildIfStale as setup } from "../../scripts/setup.mjs";
