// A webhook that makes three attempts to book a shipment, and returns 200 even if all fail.
import { setTimeout as sleep } from 'node:timers/promises';

import express from 'express';

import { requireEnv } from '../environment.mjs';

/** @param {string} order */
async function bookShipment(order) {
  for (let attempt = 1; attempt <= 3; attempt++) {
    const response = await fetch(`${requireEnv('CARRIER_URL')}/shipments`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ order }),
    }).catch(console.error);
    if (response?.ok) return;
    await sleep(500);
  }
  console.error(`Booking failed for order ${order}`);
}

const app = express();
app.get('/health', (_request, response) => response.send('ok'));
app.post('/orders', express.json(), async (request, response) => {
  await bookShipment(request.body.order);
  response.json({ received: true });
});
app.listen(Number(requireEnv('PORT')), '127.0.0.1');
