// The same webhook. It returns 500 on failure, and redelivery of an order is idempotent.
import express from 'express';

import { requireEnv } from '../environment.mjs';
import { fetchWithRetry } from '../fetch-with-retry.mjs';

/** @param {string} order */
async function bookShipment(order) {
  const response = await fetchWithRetry(`${requireEnv('CARRIER_URL')}/shipments`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', 'idempotency-key': `ship-${order}` },
    body: JSON.stringify({ order }),
  });
  if (!response.ok) throw new Error(`The carrier returned ${response.status}`);
  return response.json();
}

const app = express();
app.get('/health', (_request, response) => response.send('ok'));
// Express returns 500 when a handler throws.
app.post('/orders', express.json(), async (request, response) => {
  response.json(await bookShipment(request.body.order));
});
app.listen(Number(requireEnv('PORT')), '127.0.0.1');
