// Retries with a 20 s timeout and a 30 s delay.
import { setTimeout as sleep } from "node:timers/promises";

const url = process.env.URL ?? `${process.env.RETRIAL_URL}/items`;
const body = process.env.BODY;
const headers = { "Content-Type": "application/json" };
const request = { method: body ? "POST" : "GET", headers, body };

async function sendRequest() {
  const response = await fetch(url, request);
  await response.text();
  return response.ok;
}

for (let attempt = 0; attempt < 3; attempt++) {
  if (attempt) await sleep(30_000);
  // Promise.race applies the timeout to both the response head and the body.
  if (await Promise.race([sendRequest().catch(console.log), sleep(20_000)])) process.exit(0);
}
process.exit(1);
