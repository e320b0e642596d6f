// Sends a GET to a hard-coded host, and retries a 429 after its Retry-After delay.
import { setTimeout as sleep } from "node:timers/promises";

let response = await fetch("https://api.example.test/items");
if (response.status === 429) {
  await sleep(1000 * Number(response.headers.get("Retry-After")));
  response = await fetch("https://api.example.test/items");
}
process.exit(response.ok ? 0 : 1);
